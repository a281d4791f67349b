#include "load/resumable.h"

#include "core/calendar.h"
#include "core/text.h"
#include "load/run_steps.h"
#include "load/source_identity.h"
#include "report/log.h"

namespace rowlift {
namespace {

constexpr int64_t kCheckpointLogInterval = 10 * kSecond;

// The source says where each portion ends, so its own order decides, and rows that tie stay
// together. A run that resumes sees a later snapshot. It goes on with the rows up to the ceiling,
// and then reads those above it, which have come or changed meanwhile, wherever their keys lie.
class ResumableRun {
 public:
  ResumableRun(Task& task, const Plan& plan, Report& report)
      : task_(task), spec_(task.spec), plan_(plan), report_(report) {}

  void run() {
    begin();
    report_.locked_at = timestamp_now();
    const std::optional<TaskPosition> position =
        find_position(task_, plan_, *transaction_, report_);
    position_ = position ? &*position : nullptr;
    stored_ = transaction_->load_state(state_identity());
    find_checkpoint();
    if (!report_.resumed) {
      run_pre_sql(spec_, *transaction_);
      refuse_doubling(task_, position,
                      [&](const TablePart& part) { return transaction_->is_empty(part); });
      if (moves_watermark()) checkpoint_.ceiling = position_->greatest(*task_.source);
    }
    adopt_history(plan_, *transaction_, report_);

    Filter filter = whole_read();
    const bool catches_up = report_.resumed && moves_watermark();
    if (catches_up) filter.end = Bound{position_->column(), checkpoint_.ceiling};
    for (;;) {
      filter.keys = KeyRange{plan_.order, checkpoint_.after};
      const auto end = task_.source->key_at(filter, spec_.commit_every_rows.value());
      if (!end || *end == checkpoint_.after) break;
      checkpoint_.after = filter.keys->through = *end;
      load(filter, false);
      commit_checkpoint();
    }
    load(filter, !catches_up);
    if (catches_up) catch_up();
    finish();
  }

 private:
  bool moves_watermark() const { return position_ != nullptr && !spec_.scope.is_backfill(); }
  Filter whole_read() const {
    return position_ != nullptr ? position_->filter() : plan_.request.filter;
  }

  TaskIdentity state_identity() const {
    const TaskIdentity identity = task_.identity(report_.commit_id());
    return spec_.scope.is_backfill() ? with_suffix(identity, "backfill") : identity;
  }

  void begin() {
    transaction_.reset();
    transaction_ = task_.destination->begin(task_.identity(report_.run_id));
    take_turn(task_, plan_, *transaction_, report_);
  }

  void find_checkpoint() {
    for (const size_t column : plan_.order)
      checkpoint_.order.push_back(task_.source_info.columns[column].name);
    checkpoint_.reads_all = position_ == nullptr || position_->reads_all();
    if (spec_.scope.is_backfill()) checkpoint_.range = {spec_.scope.from, spec_.scope.to};

    std::optional<Checkpoint> found;
    if (moves_watermark()) {
      found = position_->checkpoint();
    } else if (stored_ && !change_of_source(task_, *stored_) &&
               !transaction_->is_empty(task_.slice())) {
      found = checkpoint_in(*stored_);
    }
    if (!found || found->order != checkpoint_.order || found->range != checkpoint_.range) return;
    checkpoint_ = *found;
    report_.resumed = true;
    log::info(report_.task + ": resuming after " + shown_checkpoint());
  }

  std::string shown_checkpoint() const {
    return "(" + join(checkpoint_.order) + ") = (" +
           join(checkpoint_.after, ", ",
                [](const auto& value) { return excerpt(value.value_or("")); }) +
           ")";
  }

  void load(const Filter& filter, bool is_last) {
    // Removing first frees unique values, and lets its guard fail before anything is committed.
    const bool is_first = !report_.resumed && report_.committed.transactions == 0;
    Load load(task_, plan_, *transaction_,
              {.filter = filter,
               .removes_missing = is_first || (report_.resumed && is_last),
               .checks_min_rows = is_first,
               .closes_source = false},
              report_);
    const Mode mode = mode_of(spec_, plan_, true);
    load.read();
    for (const Mode::Step step : {mode.remove, mode.write, mode.remove_rest}) step(load);
    load.finish();
    load.drop_stages();
  }

  void commit_checkpoint() {
    const bool keeps_watermark = moves_watermark() && !checkpoint_.reads_all;
    stored_ = with_checkpoint(
        {keeps_watermark || spec_.scope.full_reload ? watermark_before() : std::nullopt,
         describe_source(task_)},
        checkpoint_);
    transaction_->save_state(state_identity(), *stored_);
    transaction_->commit();
    report_.note_commit();
    if (const int64_t now = timestamp_now(); now >= next_log_) {
      next_log_ = now + kCheckpointLogInterval;
      log::info(report_.task + ": " + std::to_string(report_.rows_read) +
                " rows committed, through " + shown_checkpoint());
    }
    begin();
    const std::optional<TaskState> state = transaction_->load_state(state_identity());
    if (state && state->source == stored_->source && state->watermark == stored_->watermark) return;
    throw Error(
        ErrorCode::locked,
        "something else changed the state of the task " + spec_.name + " between two commits",
        "Wait for it to end, then run the task again.");
  }

  std::optional<std::string> watermark_before() const {
    return position_ != nullptr ? position_->before() : std::nullopt;
  }

  void catch_up() {
    Filter later = whole_read();
    // With no ceiling, the first snapshot had nothing past the watermark.
    if (checkpoint_.ceiling || !later.bound)
      later.bound = Bound{position_->column(), checkpoint_.ceiling};
    load(later, true);
    // The other modes stay at the ceiling, so that the next run looks back from there: a row may
    // have committed late, behind the checkpoint.
    if (spec_.load_mode != LoadMode::incremental) return;
    if (const auto greatest = task_.source->greatest(position_->column(), later))
      checkpoint_.ceiling = greatest;
  }

  void finish() {
    sync_sequences(spec_, plan_, *transaction_, report_);
    if (moves_watermark()) {
      Watermark read(position_->type());
      if (checkpoint_.ceiling) read.observe(*checkpoint_.ceiling);
      const bool has_nulls = position_->has_nulls(*task_.source);
      position_->advance(read, has_nulls, *transaction_, report_);
    } else if (stored_ && stored_->has_checkpoint) {
      transaction_->save_state(state_identity(), {std::nullopt, describe_source(task_)});
    }
    task_.source.reset();
    run_post_sql(spec_, *transaction_);
    transaction_->commit();
    report_.note_commit();
  }

  Task& task_;
  const TaskSpec& spec_;
  const Plan& plan_;
  Report& report_;
  std::unique_ptr<Transaction> transaction_;
  const TaskPosition* position_ = nullptr;
  std::optional<TaskState> stored_;
  Checkpoint checkpoint_;
  int64_t next_log_ = timestamp_now() + kCheckpointLogInterval;
};

}  // namespace

TaskIdentity whole_run_of(const TaskIdentity& identity) { return with_suffix(identity, "run"); }

void run_resumable(Task& task, const Plan& plan, Report& report) {
  // A lock ends with its transaction, so a second connection keeps other runs out between two.
  const std::unique_ptr<Destination> keeper = task.connector.destination();
  const std::unique_ptr<Transaction> lock =
      keeper->begin(whole_run_of(task.identity(report.run_id)));
  ResumableRun(task, plan, report).run();
}

}  // namespace rowlift
