#include "load/runner.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/calendar.h"
#include "core/failure_point.h"
#include "load/resumable.h"
#include "load/run_steps.h"

namespace rowlift {
namespace {

// Loads the tables of a group under one snapshot and in one transaction.
class GroupRun {
 public:
  GroupRun(const TaskGroup& group, std::vector<Report>& reports, std::optional<size_t>& culprit)
      : group_(group), reports_(reports), culprit_(culprit), alone_(group.tasks.size() == 1) {}

  void run(Cancellation& cancellation, bool may_stay_in_database) {
    std::vector<TableName> tables;
    parents_first([&](size_t at) {
      const TaskSpec& spec = group_.tasks[at];
      const Task& task = at == 0 ? tasks_.emplace_back(spec, cancellation)
                                 : tasks_.emplace_back(spec, tasks_.front());
      tables.push_back(task.table.name);
    });
    parents_first(
        [&](size_t at) { plans_.push_back(tasks_[at].preflight(may_stay_in_database, tables)); });
    parents_first([&](size_t at) { prepare_destination(tasks_[at], plans_[at], reports_[at]); });
    reach_failure_point("prepared");
    if (group_.tasks.front().commit_every_rows)
      return run_resumable(tasks_.front(), plans_.front(), reports_.front());

    begin();
    parents_first([&](size_t at) { open(at); });
    parents_first([&](size_t at) { loads_[at].read(); });
    write();
    parents_first([&](size_t at) {
      if (!tasks_[at].table.exists) reports_[at].written.deleted = 0;
      sync_sequences(group_.tasks[at], plans_[at], *transaction_, reports_[at]);
      loads_[at].finish();
    });
    parents_first([&](size_t at) { run_post_sql(group_.tasks[at], *transaction_); });
    transaction_->commit();
  }

 private:
  void in_order(const std::vector<size_t>& order, const std::function<void(size_t)>& work) {
    for (const size_t at : order) work(culprit_.emplace(at));
    culprit_.reset();
  }
  std::vector<size_t> places() const {
    std::vector<size_t> order(group_.tasks.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  void parents_first(const std::function<void(size_t)>& work) { in_order(places(), work); }
  void children_first(const std::function<void(size_t)>& work) {
    parents_first([&](size_t at) { work(culprit_.emplace(group_.tasks.size() - 1 - at)); });
  }

  void begin() {
    parents_first([&](size_t at) {
      const TaskIdentity identity = tasks_[at].identity(reports_[at].run_id);
      if (transaction_) return transaction_->lock_task(identity);
      transaction_ = tasks_[at].destination->begin(identity);
    });
    // Two groups that share tables must come to them in the same order.
    std::vector<size_t> by_name = places();
    std::ranges::sort(by_name, {}, [&](size_t at) { return tasks_[at].table.name.display(); });
    in_order(by_name,
             [&](size_t at) { take_turn(tasks_[at], plans_[at], *transaction_, reports_[at]); });
    const int64_t now = timestamp_now();
    for (Report& report : reports_) report.locked_at = now;
  }

  void open(size_t at) {
    Task& task = tasks_[at];
    Plan& plan = plans_[at];
    if (task.spec.task_type == TaskType::sql_transform)
      transaction_->remove_leftovers(task.table.exists);
    if (plan.creates) plan.layout.table.name = transaction_->created_name();
    const auto& position =
        positions_.emplace_back(find_position(task, plan, *transaction_, reports_[at]));
    run_pre_sql(task.spec, *transaction_);
    refuse_doubling(task, position,
                    [&](const TablePart& part) { return transaction_->is_empty(part); });
    adopt_history(plan, *transaction_, reports_[at]);
    const Portion portion{.filter = position ? position->filter() : plan.request.filter,
                          .position = position ? &*position : nullptr};
    loads_.emplace_back(task, plan, *transaction_, portion, reports_[at]);
  }

  void write() {
    const auto mode = [&](size_t at) { return mode_of(group_.tasks[at], plans_[at], alone_); };
    if (group_.is_circular) transaction_->defer_keys();
    children_first([&](size_t at) { mode(at).remove(loads_[at]); });
    parents_first([&](size_t at) { mode(at).write(loads_[at]); });
    children_first([&](size_t at) { mode(at).remove_rest(loads_[at]); });
    if (!group_.is_circular) return;
    std::vector<ForeignKey> keys;
    for (const Plan& plan : plans_) {
      const Layout& layout = plan.layout;
      std::ranges::copy(layout.table.outbound, std::back_inserter(keys));
      // An update leaves the key alone, but may change another column that is referred to.
      std::ranges::copy_if(layout.table.inbound, std::back_inserter(keys),
                           [&](const ForeignKey& key) {
                             return !key.loaded_together &&
                                    !same_set(key.parent_columns, layout.names_at(layout.key));
                           });
    }
    transaction_->check_deferred_keys(keys);
  }

  const TaskGroup& group_;
  std::vector<Report>& reports_;
  std::optional<size_t>& culprit_;
  const bool alone_;
  // Each refers to those above it.
  std::deque<Task> tasks_;
  std::deque<Plan> plans_;
  std::unique_ptr<Transaction> transaction_;
  std::deque<std::optional<TaskPosition>> positions_;
  std::deque<Load> loads_;
};

}  // namespace

void run_group(const TaskGroup& group, Cancellation& cancellation, std::vector<Report>& reports,
               std::optional<size_t>& culprit) {
  for (size_t at = 0; at < reports.size(); ++at) {
    if (group.tasks[at].incremental_column) reports[at].watermark.emplace();
  }
  if (group.obstacle) throw Error(*group.obstacle);
  try {
    GroupRun(group, reports, culprit).run(cancellation, true);
  } catch (const RowsMustTravel&) {
    Report& report = reports.front();  // A transform runs alone.
    report.warn(
        "the rows pass through rowlift, because some value does not fit its column as it stands");
    report.rows_read = 0;
    GroupRun(group, reports, culprit).run(cancellation, false);
  }
}

}  // namespace rowlift
