// A key may find a stored row that came from another key: `a` finds `A` under most collations, and
// two timestamps may round to one. Only the source can tell that from a row that was renamed.

#include <algorithm>

#include "config/sql_tokens.h"
#include "core/text.h"
#include "task/load.h"
#include "task/plan/planning.h"
#include "task/read/extraction.h"

namespace rowlift {
namespace {

bool reads_clock(const std::string& query) {
  static const Names clocks = {"now",
                               "current_date",
                               "current_timestamp",
                               "localtime",
                               "localtimestamp",
                               "clock_timestamp",
                               "statement_timestamp",
                               "transaction_timestamp",
                               "curdate",
                               "sysdate",
                               "utc_date",
                               "utc_timestamp",
                               "unix_timestamp",
                               "'now'",
                               "'today'",
                               "'yesterday'"};
  const auto is_clock = [](std::string_view token) { return contains(clocks, to_lower(token)); };
  return std::ranges::any_of(config::tokens_of(query, config::Syntax::standard), is_clock) ||
         std::ranges::any_of(config::tokens_of(query, config::Syntax::backslashes_and_hashes),
                             is_clock);
}

// Whether a key that the source does not return today is gone, and not merely outside a window.
bool returns_every_key(const TaskSpec& spec, const Plan& plan) {
  const std::string& query = spec.source.selection.query;
  if (spec.source.selection.table || plan.removes_missing) return true;
  return spec.as_written(query) == query && !reads_clock(query);
}

Plan plan_lookup(const Task& task, const Plan& plan, const TextRow& stored) {
  const WritePlan& write = plan.write;
  Plan scan = plan_key_scan(plan);
  for (const auto& columns : write.lossy_key) {
    scan.write.columns.push_back(write.columns[columns.second]);
    scan.request.columns.push_back(plan.request.columns[columns.second]);
    scan.refuses_null.push_back(false);
  }
  // A task that removes missing rows keeps only those that its `where` returns.
  scan.request.filter.ignores_where = !plan.removes_missing;
  if (stored.empty()) return scan;
  const size_t column = plan.request.columns[write.loose_key.front()];
  const Type& from = task.source_info.columns[column].type;
  if (from.kind != Kind::text || !keeps_distinct(from, write.columns[write.loose_key.front()].type))
    return scan;
  for (const std::optional<std::string>& value : stored)
    scan.request.filter.spans.push_back({column, value, true, value, true});
  scan.request.parallel = 1;
  return scan;
}

}  // namespace

void Load::check_lookalike_keys() {
  const WritePlan& write = plan_.write;
  if (rows() == 0 || write.creates || (write.loose_key.empty() && write.lossy_key.empty())) return;
  const Answer found = write_->compare(LookalikeKeys{});
  if (found.rows == 0) return;
  // The keys must come from the snapshot that the rows came from.
  if (plan_.in_database) throw NeedsClientConversion();

  Plan scan = plan_lookup(task_, plan_, found.values);
  if (chunk_.filter.placed) scan.request.filter.placed = Bound{chunk_.filter.placed->column};
  const auto keys = scan_keys(task_, scan, scan.request.filter, transaction_, report_.bytes_read);
  write_->sift(LookalikeRows{keys.get(), returns_every_key(spec_, plan_)});
  keys->finish({});
}

}  // namespace rowlift
