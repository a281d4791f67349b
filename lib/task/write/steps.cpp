#include "task/write/steps.h"

namespace rowlift {

WriteSteps steps_for(const Plan& plan, bool alone) {
  switch (plan.mode.write) {
    case Write::append: return {.write = [](Load& load) { load.insert(); }};
    case Write::replace: return replace_steps(plan, alone);
    case Write::merge: return merge_steps();
    case Write::history: return history_steps();
  }
  return {};
}

}  // namespace rowlift
