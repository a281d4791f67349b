#include "task/write/steps.h"

namespace rowlift {
namespace {

void merge(Load& load) {
  if (Stage* stage = load.staged_rows()) load.count(stage->merge());
}

}  // namespace

// The deletes do nothing unless the plan looks for missing keys.
WriteSteps merge_steps() { return {delete_missing, merge, delete_spared}; }

}  // namespace rowlift
