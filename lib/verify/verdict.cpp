#include "verify/verdict.h"

#include "report/json_line.h"

namespace rowlift {
namespace {

Json samples_of(const Findings& findings, const Names& shown) {
  Json samples = Json::array();
  for (const Findings::Sample& sample : findings.samples) {
    Json entry;
    for (size_t at = 0; at < shown.size(); ++at) entry["key"][shown[at]] = or_null(sample.key[at]);
    if (!sample.columns.empty()) entry["columns"] = sample.columns;
    samples.push_back(entry);
  }
  return samples;
}

}  // namespace

std::string Verdict::summary() const {
  std::string of_extra;
  if (repeated.count > 0) {
    of_extra = ", of which " + std::to_string(repeated.count) + " repeat a source row";
  } else if (allows_extra && extra.count > 0) {
    of_extra = ", which the task never deletes";
  }
  return std::string(matches() ? "matches" : "differs") + "; " + std::to_string(source_rows) +
         " source rows, " + std::to_string(missing.count) + " missing, " +
         std::to_string(differing.count) + " differing, " + std::to_string(extra.count) + " extra" +
         of_extra;
}

std::string Verdict::json() const {
  if (error) {
    return json_line({{"report_version", kReportVersion},
                      {"task", task},
                      {"status", "failed"},
                      {"error", error_json(error)}});
  }
  return json_line({{"report_version", kReportVersion},
                    {"task", task},
                    {"load_mode", load_mode},
                    {"status", matches() ? "match" : "different"},
                    {"source_rows", source_rows},
                    {"destination_rows", destination_rows},
                    {"key", key},
                    {"rows_missing", missing.count},
                    {"rows_extra", extra.count},
                    {"rows_repeated", repeated.count},
                    {"rows_differing", differing.count},
                    {"extra_allowed", allows_extra},
                    {"differing_columns", differing_columns},
                    {"columns_not_compared", not_compared},
                    {"samples",
                     {{"missing", samples_of(missing, shown)},
                      {"extra", samples_of(extra, shown)},
                      {"repeated", samples_of(repeated, shown)},
                      {"differing", samples_of(differing, shown)}}},
                    {"warnings", warnings},
                    {"error", nullptr}});
}

}  // namespace rowlift
