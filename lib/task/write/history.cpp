#include <algorithm>

#include "core/calendar.h"
#include "task/write/steps.h"

namespace rowlift {
namespace {

// The run's instant, cut to what the coarser date column keeps, so that a version ends just as the
// next starts.
std::string instant_for(const Plan& plan, const Report& report) {
  const HistoryLayout& history = plan.layout.history.value();
  const auto unit_of = [](const Type& type) {
    return type.kind == Kind::date ? kDay : time_unit(type.scale.value_or(6));
  };
  const int64_t unit = std::max(unit_of(history.effective.type), unit_of(history.expired.type));
  return text_of(Kind::timestamp, {report.locked_at / unit * unit, {}});
}

void expire_missing(Load& load) {
  Stage* keys = load.present_keys();
  if (keys == nullptr) return;
  enforce_max_deleted_percent(load, *keys);
  load.report.written.expired += keys->expire_missing(instant_for(load.plan, load.report));
}

void add_versions(Load& load) {
  if (Stage* stage = load.staged_rows())
    load.count(stage->add_versions(instant_for(load.plan, load.report)));
}

}  // namespace

void adopt_history(const Plan& plan, Transaction& transaction, const Report& report) {
  if (plan.layout.history && !plan.creates)
    transaction.adopt_history(plan.layout, instant_for(plan, report));
}

WriteSteps history_steps() { return {.remove = expire_missing, .write = add_versions}; }

}  // namespace rowlift
