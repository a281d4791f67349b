#include <algorithm>

#include "task/write/steps.h"

namespace rowlift {
namespace {

// A row that the transaction's tables refer to must wait for the update that may move the
// reference.
bool spares_referenced(const Plan& plan) {
  return std::ranges::any_of(plan.layout.table.inbound,
                             [](const ForeignKey& key) { return key.self || key.loaded_together; });
}

void count_deleted(Load& load, int64_t rows) {
  load.report.written.deleted = load.report.written.deleted.value_or(0) + rows;
}

}  // namespace

void enforce_max_deleted_percent(Load& load, Stage& keys) {
  const int64_t limit = load.spec.limits.max_deleted_percent.value_or(100);
  if (limit == 100 || load.plan.reconciles) return;
  const auto [missing, rows] = keys.count_missing();
  if (missing * 100 <= rows * limit) return;
  throw Error(ErrorCode::too_many_deleted_rows,
              "the run would " + std::string(load.plan.layout.history ? "expire " : "delete ") +
                  std::to_string(missing) + " of the " + std::to_string(rows) + " rows of " +
                  load.plan.layout.table.name.display() + ", and max_deleted_percent is " +
                  std::to_string(limit),
              "Check the source and its filter. If those rows are really gone, raise "
              "max_deleted_percent for one run.");
}

void delete_missing(Load& load) {
  Stage* keys = load.present_keys();
  if (keys == nullptr) return;
  enforce_max_deleted_percent(load, *keys);
  count_deleted(load, keys->delete_missing(spares_referenced(load.plan)));
}

void delete_spared(Load& load) {
  Stage* keys = load.present_keys();
  if (keys != nullptr && spares_referenced(load.plan))
    count_deleted(load, keys->delete_missing(false));
}

}  // namespace rowlift
