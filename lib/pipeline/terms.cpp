#include "pipeline/terms.h"

namespace rowlift {
namespace {

void replace_first(std::string& text, std::string_view from, std::string_view to) {
  const size_t at = text.find(from);
  if (at != std::string::npos) text.replace(at, from.size(), to);
}

}  // namespace

std::string in_pipeline_terms(std::string message) {
  replace_first(message, "destination: ", "sink: ");
  replace_first(message, "on_precision_loss", "sink.onPrecisionLoss");
  return message;
}

Error in_pipeline_terms(const Error& error) {
  std::string hint = error.hint();
  replace_first(hint, "destination.uri", "sink.uri");
  replace_first(hint, "Nothing was committed. ", "");
  replace_first(hint, "Run the task again", "Run the pipeline again");
  replace_first(hint, ", or raise lock_timeout_seconds", "");
  return {error.code(), in_pipeline_terms(std::string(error.what())), hint};
}

}  // namespace rowlift
