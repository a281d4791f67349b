#include "task/modes/mode.h"

namespace rowlift {

Mode mode_of(const TaskSpec& spec) {
  switch (spec.load_mode) {
    case LoadMode::full_refresh: return full_refresh(spec);
    case LoadMode::append: return append();
    case LoadMode::upsert: return upsert(spec);
    case LoadMode::incremental: return incremental(spec);
    case LoadMode::historical_upsert: return historical_upsert(spec);
  }
  return {};
}

}  // namespace rowlift
