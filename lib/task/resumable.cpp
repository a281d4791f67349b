#include "task/resumable.h"

#include "core/calendar.h"
#include "core/text.h"
#include "report/log.h"
#include "task/run_steps.h"
#include "task/state/source_identity.h"

namespace rowlift {
namespace {

constexpr int64_t kCheckpointLogInterval = 10 * kSecond;

// The source says where each chunk ends, so its own order decides, and rows that tie stay
// together. A run that resumes sees a later snapshot. It goes on with the rows up to the ceiling,
// and then reads those that have come or changed meanwhile, wherever their keys lie.
class ResumableRun {
 public:
  ResumableRun(Task& task, Plan& plan, Report& report)
      : task_(task), spec_(task.spec), plan_(plan), report_(report) {}

  void run(bool reads_all) {
    begin();
    report_.locked_at = timestamp_now();
    if (plan_.write.history) plan_.write.history->now = report_.locked_at;
    std::optional<TaskPosition> position = find_position(task_, plan_, report_, reads_all);
    position_ = position ? &*position : nullptr;
    find_checkpoint();
    if (!report_.resumed) start(position);
    if (position) stage_if_rows_may_meet(*position, plan_);

    Filter filter = position ? position->filter() : plan_.request.filter;
    if (moves_watermark()) filter.end = Bound{position_->column().position(), checkpoint_.ceiling};
    filter.keys = KeyRange{plan_.order, checkpoint_.after};
    if (plan_.sorts_read) {
      load_sorted(filter);
    } else {
      load_by_index(filter);
    }
    if (report_.resumed) catch_up();
    finish();
  }

 private:
  bool moves_watermark() const { return position_ != nullptr && !spec_.scope.is_backfill(); }

  Identity state_identity() const {
    const Identity identity = task_.identity(report_.commit_id());
    return spec_.scope.is_backfill() ? with_suffix(identity, "backfill") : identity;
  }

  void begin() {
    transaction_.reset();
    transaction_ = task_.destination->begin({task_.identity(report_.run_id)});
    task_.take_turn(plan_, *transaction_, report_.run_id);
  }

  void find_checkpoint() {
    for (const size_t column : plan_.order)
      checkpoint_.order.push_back(task_.source_info.columns[column].name);
    checkpoint_.reads_all = position_ == nullptr || position_->reads_all();
    if (spec_.scope.is_backfill()) checkpoint_.range = {spec_.scope.from, spec_.scope.to};

    checkpoint_.columns = loaded_columns(task_, plan_);

    std::optional<Checkpoint> found;
    if (moves_watermark()) {
      found = position_->checkpoint();
    } else if ((stored_ = StoredState::decode(task_.destination->load_state(state_identity())))) {
      const std::optional<Checkpoint>& last = stored_->checkpoint;
      if (last && !spec_.scope.full_reload && !change_of_source(task_, *stored_) &&
          !task_.destination->is_empty(task_.slice()) &&
          !compare_columns(task_, plan_, last->columns, checkpoint_.columns).needs_refill())
        found = last;
    }
    if (!found || found->order != checkpoint_.order || found->range != checkpoint_.range) return;
    found->columns = checkpoint_.columns;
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

  void start(std::optional<TaskPosition>& position) {
    if (position) position->survey(*transaction_);
    run_pre_sql(spec_, *transaction_);
    task_.accept_table(plan_);
    refuse_doubling(task_, position);
    if (position) position->note_overlap(*transaction_, report_);
    if (moves_watermark()) checkpoint_.ceiling = position_->set_ceiling();
  }

  void load_by_index(Filter filter) {
    for (;;) {
      filter.keys = KeyRange{plan_.order, checkpoint_.after};
      const std::vector<TextRow> end = task_.source->aggregate(
          ValuePage{false, spec_.limits.commit_every_rows.value() - 1, 1, plan_.order}, filter);
      if (end.empty() || end.front() == checkpoint_.after) return load_chunk(filter);
      checkpoint_.after = filter.keys->through = end.front();
      load_chunk(filter);
      commit_checkpoint();
    }
  }

  void load_sorted(const Filter& filter) {
    SortedRead read(task_, plan_, filter);
    for (;;) {
      load_chunk(filter, &read);
      const std::optional<TextRow>& end = read.chunk_end();
      if (!end) return;
      checkpoint_.after = *end;
      commit_checkpoint();
    }
  }

  // Removing first frees unique values, and lets the guards fail before anything is committed.
  void load_chunk(const Filter& filter, SortedRead* sorted = nullptr) {
    const bool is_first = !report_.resumed && report_.committed.transactions == 0;
    load({.filter = filter,
          .sorted = sorted,
          .position = position_,
          .reads_late_rows = is_first,
          .moves_watermark = false,
          .removes_missing = is_first,
          .checks_min_rows = is_first,
          .is_whole_load = false});
  }

  void catch_up() {
    Chunk rest{.filter = plan_.request.filter,
               .reads_rows = moves_watermark(),
               .checks_min_rows = false,
               .is_whole_load = false};
    if (moves_watermark()) {
      position_->continue_from(checkpoint_.ceiling);
      stage_if_rows_may_meet(*position_, plan_);
      rest.position = position_;
    }
    if (position_ != nullptr) rest.filter = position_->filter();
    load(rest);
  }

  void load(const Chunk& chunk) {
    Load load(task_, plan_, *transaction_, chunk, report_);
    load.stage();
    load.remove();
    load.write();
    const bool has_more = chunk.sorted != nullptr
                              ? chunk.sorted->chunk_end().has_value()
                              : chunk.filter.keys && !chunk.filter.keys->through.empty();
    load.finish(!has_more && !(report_.resumed && chunk.filter.keys));  // Or catch_up() follows.
    load.conclude();
    if (plan_.write.history) plan_.write.history->is_checked = true;
  }

  void commit_checkpoint() {
    if (moves_watermark()) {
      stored_ = position_->state_at(checkpoint_);
    } else {
      stored_ = StoredState{.source = source_, .checkpoint = checkpoint_};
    }
    const TaskState saved = stored_->encode();
    transaction_->save_state(state_identity(), saved);
    transaction_->commit();
    report_.note_commit();
    if (const int64_t now = timestamp_now(); now >= next_log_) {
      next_log_ = now + kCheckpointLogInterval;
      log::info(report_.task + ": " + std::to_string(report_.rows_read) +
                " rows committed, through " + shown_checkpoint());
    }
    begin();
    const std::optional<TaskState> state = task_.destination->load_state(state_identity());
    if (state && state->source == saved.source && state->watermark == saved.watermark) return;
    throw Error(
        ErrorCode::locked,
        "something else changed the state of the task " + spec_.name + " between two commits",
        "Wait for it to end, then run the task again.");
  }

  void finish() {
    if (moves_watermark() && !report_.resumed) {
      position_->advance(Watermark(position_->column().type()), *transaction_, report_);
    } else if (!moves_watermark() && stored_ &&
               (stored_->checkpoint || stored_->has_expanded_sql)) {
      transaction_->save_state(state_identity(), StoredState{.source = source_}.encode());
    }
    task_.source.reset();
    run_post_sql(spec_, *transaction_);
    transaction_->commit();
    report_.note_commit();
  }

  Task& task_;
  const TaskSpec& spec_;
  Plan& plan_;
  Report& report_;
  const Json source_ = describe_source(task_);
  std::unique_ptr<Transaction> transaction_;
  TaskPosition* position_ = nullptr;
  std::optional<StoredState> stored_;
  Checkpoint checkpoint_;
  int64_t next_log_ = timestamp_now() + kCheckpointLogInterval;
};

}  // namespace

Identity whole_run_of(const Identity& identity) { return with_suffix(identity, "run"); }

void run_resumable(Task& task, Plan& plan, Report& report, bool reads_all) {
  // A lock ends with its transaction, so a second connection keeps other runs out between two.
  const std::unique_ptr<Destination> keeper = task.connector.destination();
  const std::unique_ptr<Transaction> lock =
      keeper->begin({whole_run_of(task.identity(report.run_id))});
  ResumableRun(task, plan, report).run(reads_all);
}

}  // namespace rowlift
