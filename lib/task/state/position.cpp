#include "task/state/position.h"

#include "core/calendar.h"
#include "core/conversion.h"
#include "core/text.h"
#include "task/late/loaded_rows.h"
#include "task/plan/column_names.h"
#include "task/state/other_watermarks.h"
#include "task/state/source_identity.h"

namespace rowlift {

std::string checked_watermark(const Task& task, const std::string& value, const std::string& what) {
  const ColumnInfo& column =
      task.source_info.columns[incremental_column(task.spec, task.source_info)];
  try {
    return Watermark::canonical(column.type, value);
  } catch (const BadValue& bad) {
    throw Error(ErrorCode::type_mismatch, what + " '" + excerpt(value) + "' " + bad.reason,
                "Give a value of " + column.name + ", which is " + column.type.name + ".");
  }
}

TaskPosition::TaskPosition(Task& task, const Plan& plan, const std::optional<TaskState>& stored,
                           bool reads_all)
    : task_(task),
      plan_(plan),
      column_(task, plan),
      as_stored_(stored),
      stored_(StoredState::decode(stored)),
      source_(describe_source(task)),
      columns_(loaded_columns(task, plan)),
      filter_(column_.rows_in({}, {})) {
  if (stored_ && stored_->has_no_watermark_column()) stored_.reset();
  if (task.spec.scope.is_backfill()) {
    start_backfill();
    return;
  }
  if (task.spec.watermark.on_late_row != OnLateRow::ignore) late_.emplace(column_);
  if (stored_) start_at_watermark(reads_all);
}

bool TaskPosition::is_empty(const std::optional<ValueRange>& range) const {
  TablePart part = task_.slice();
  part.range = range;
  return !task_.table.exists || task_.destination->is_empty(part);
}

void TaskPosition::start_backfill() {
  const RunScope& scope = task_.spec.scope;
  reads_all_ = false;
  Text from;
  Text to;
  if (scope.from) from = checked_watermark(task_, *scope.from, "--from");
  if (scope.to) to = checked_watermark(task_, *scope.to, "--to");
  filter_.bound = {column_.position(), from, true};
  if (to) filter_.end = {column_.position(), to, true};
  if (from && to && column_.client_can_order() && !column_.is_below(from, to)) {
    throw Error(ErrorCode::usage, "--from " + *from + " is not below --to " + *to,
                "--from is the first value to load, and --to the first to leave out.");
  }
  // Once it held the backfill's rows, no run could tell that the table had been emptied.
  if (before() && task_.spec.watermark.on_destination_reset != OnDestinationReset::resume &&
      is_empty()) {
    throw Error(ErrorCode::destination_reset,
                task_.table.name.display() + " is empty, but the task has the watermark " +
                    before().value_or(""),
                "Run `rowlift state reset FILE` first, so that the next run loads everything; or "
                "set on_destination_reset: continue.");
  }
}

bool TaskPosition::was_emptied() const {
  const TaskSpec& spec = task_.spec;
  const bool reloads =
      spec.scope.full_reload || spec.watermark.on_destination_reset == OnDestinationReset::reload;
  if ((!reloads && spec.watermark.on_destination_reset == OnDestinationReset::resume) ||
      !is_empty())
    return false;
  const Text watermark = before();
  if (reloads || !watermark) return true;
  throw Error(
      ErrorCode::destination_reset,
      task_.table.name.display() + " is empty, but the task has the watermark " + *watermark,
      "Run `rowlift state reset FILE` to load everything again, or set "
      "on_destination_reset to reload or continue.");
}

void TaskPosition::start_at_watermark(bool reads_all) {
  const TaskSpec& spec = task_.spec;
  StoredState& stored = stored_.value();
  require_same_source(task_, stored);
  if (was_emptied()) return;
  try {
    if (stored.watermark) start_ = Watermark::canonical(column_.type(), *stored.watermark);
  } catch (const BadValue& bad) {
    throw Error(ErrorCode::state_unreadable,
                "the stored watermark '" + excerpt(before().value_or("")) + "' " + bad.reason +
                    ", and its column is now " + column_.type().name,
                "Move it with `rowlift state set FILE VALUE`, or forget it with `rowlift state "
                "reset FILE`.");
  }
  changes_ = compare_columns(task_, plan_, stored.columns, columns_);
  if (const auto warning = check_dropped_columns(task_, changes_)) warnings_.push_back(*warning);
  overlap_ = plan_.is_keyed() ? Overlap::unchecked : stored.overlap;
  if (late_ && stored.window) late_->window() = *stored.window;

  checkpoint_ = stored.checkpoint;
  // Only a backfill has run so far.
  const bool is_first = !stored.watermark && stored.columns.empty() && overlap_ == Overlap::skip;
  reads_all = reads_all || is_first || spec.scope.full_reload ||
              (checkpoint_ && checkpoint_->reads_all) ||
              (plan_.is_keyed() && changes_.needs_refill());
  const bool can_resume =
      checkpoint_ && checkpoint_->reads_all == reads_all && !spec.scope.full_reload &&
      (!plan_.is_keyed() ||
       !compare_columns(task_, plan_, checkpoint_->columns, columns_).needs_refill());
  if (!can_resume) checkpoint_.reset();
  if (reads_all) return;
  // With no watermark, earlier runs found only NULLs, and those must not be loaded twice.
  read_from({column_.position(),
             start_ ? column_.look_back(*start_, spec.watermark.lookback_seconds) : std::nullopt,
             plan_.mode.rereads_watermark});
}

void TaskPosition::read_from(const Bound& bound) {
  reads_all_ = false;
  main_read_ = bound;
  if (!filter_.placed || !bound.value) {
    filter_.bound = bound;
    return;
  }
  filter_.placed = bound;
  // The query decides what else it returns, which only a key could keep from being doubled.
  main_read_ = {column_.position(), start_};
  if (!plan_.is_keyed()) filter_.bound = main_read_;
}

void TaskPosition::watch_transactions() {
  if (late_) late_->watch_transactions();
}

void TaskPosition::survey(Transaction& transaction) {
  if (task_.spec.scope.is_backfill()) return;
  if (changes_.needs_refill()) {
    Filter old_rows = column_.rows_in({}, {});
    old_rows.end = Bound{column_.position(), start_};
    require_refillable(task_, plan_, changes_, old_rows, transaction);
  }
  if (!reads_all_) {
    StoredState state = stored_.value();
    state.watermark = start_;
    look_for_late_rows(state);
  } else if (late_) {
    late_->start_window();
  }
  if (!column_.client_can_order()) set_ceiling();
}

void TaskPosition::look_for_late_rows(const StoredState& state) {
  if (late_) {
    const auto stored_at = parse_timestamp(as_stored_.value().updated_at);
    late_->survey(state, stored_at ? stored_at->micros : task_.source_info.clock, main_read_);
  } else if (!filter_.placed && column_.info().nullable) {
    source_has_nulls_ = task_.source->has_rows(column_.rows_in({column_.nulls()}, {}));
  }
}

void TaskPosition::refuse_doubling() const {
  if (plan_.is_keyed()) return;
  const std::string table = task_.table.name.display();
  if (task_.spec.scope.is_backfill()) return refuse_doubling_backfill();
  if (checkpoint_) {
    throw Error(ErrorCode::would_double_rows,
                "an unfinished load has committed rows to " + table + " in the order of (" +
                    join(checkpoint_->order) + "), and this run cannot go on from there",
                "Put commit_every_rows and the source's index back as they were, or empty the "
                "table and run `rowlift state reset FILE`.");
  }
  if (task_.spec.scope.full_reload && !is_empty()) {
    throw Error(
        ErrorCode::would_double_rows,
        "--full-reload would insert the rows of " + table + " again, as the task has no key",
        "Set primary_key_columns, or empty the table first.");
  }
}

void TaskPosition::refuse_doubling_backfill() const {
  // Where the range means something else in the table, the whole table must be empty.
  std::optional<ValueRange> range;
  if (const auto at = column_.loaded_as_it_is()) {
    range = {plan_.write.columns[*at], filter_.bound.value().value,
             filter_.end ? filter_.end->value : std::nullopt};
  }
  if (is_empty(range)) return;
  throw Error(ErrorCode::would_double_rows,
              task_.table.name.display() +
                  " has rows that the backfill may insert again, as the task has no key",
              "Set primary_key_columns, or delete the rows of that range first.");
}

void TaskPosition::note_overlap(Transaction& transaction, const Report& report) {
  if (plan_.is_keyed()) return;
  if (!task_.spec.scope.is_backfill()) {
    if (!stored_) overlap_ = Overlap::refuse;
    if (start_ && is_overtaken(task_, source_, start_)) overlap_ = Overlap::skip;
    if (overlap_ != Overlap::unchecked && is_empty()) overlap_ = Overlap::unchecked;
    if (!stored_ && overlap_ == Overlap::refuse && is_overtaken(task_, source_, {}))
      refuse_to_double(column_, "rows");
    return;
  }
  // The next run will read the part of the backfill that lies past the watermark.
  const bool stays_below =
      filter_.end && before() && column_.client_can_order() &&
      !column_.is_below(checked_watermark(task_, before().value(), "the watermark"),
                        filter_.end->value);
  if (stays_below || (stored_ && change_of_source(task_, *stored_))) return;
  StoredState state = stored_.value_or(StoredState{});
  state.source = source_;
  state.overlap = Overlap::skip;
  transaction.save_state(task_.identity(report.commit_id()), state.encode());
}

const TaskPosition::Text& TaskPosition::set_ceiling() {
  if (!filter_.end) {
    Filter filter = filter_;
    if (start_) filter.bound = {column_.position(), start_, true};
    const Text greatest = column_.first_value(filter);
    filter_.end = Bound{column_.position(), greatest ? greatest : start_};
  }
  return filter_.end->value;
}

StoredState TaskPosition::next_state(const Text& watermark) const {
  StoredState state{.watermark = watermark, .source = source_, .columns = columns_};
  if (late_) state.window = late_->window();
  if (stored_ && !reads_all_) state.placed = stored_->placed;
  return state;
}

StoredState TaskPosition::state_at(const Checkpoint& checkpoint) const {
  StoredState state = next_state(start_);
  // The old rows have their new columns only when the load ends.
  if (stored_ && changes_.needs_refill()) state.columns = stored_->columns;
  state.checkpoint = checkpoint;
  state.overlap = overlap_;
  return state;
}

void TaskPosition::continue_from(const Text& ceiling) {
  StoredState state = stored_.value();
  if (reads_all_) state.placed.reset();
  if (ceiling) start_ = Watermark::canonical(column_.type(), *ceiling);
  state.watermark = start_;
  filter_.bound = main_read_ = {column_.position(), start_};
  // The next run then looks back from the first snapshot, as it would have without the break.
  stays_at_start_ = plan_.mode.rereads_watermark;
  look_for_late_rows(state);
  if (!column_.client_can_order()) set_ceiling();
}

void TaskPosition::advance(Watermark read, Transaction& transaction, Report& report) const {
  if (task_.spec.scope.is_backfill()) return;
  const bool saw_null = read.saw_null();
  if (start_) read.observe(*start_);
  if (filter_.end && filter_.end->value) read.observe(*filter_.end->value);
  const bool ends_load = report.committed.transactions > 0 || (stored_ && stored_->checkpoint);
  const bool moves = report.rows_read > 0 || ends_load;
  const Text after = stays_at_start_ ? start_ : moves ? read.text() : before();
  report.watermark = {before(), after};
  if (!late_) warn_of_missed_rows(after, saw_null, report);
  if (!stored_ && !moves) return;
  const TaskState state = next_state(after).encode();
  if (ends_load || !as_stored_ || as_stored_->watermark != state.watermark ||
      as_stored_->source != state.source)
    transaction.save_state(task_.identity(report.commit_id()), state);
}

void TaskPosition::warn_of_missed_rows(const Text& watermark, bool saw_null, Report& report) const {
  const std::string& name = column_.info().name;
  if (saw_null || source_has_nulls_) {
    report.warn("incremental_column " + name +
                " has NULLs; under on_late_row: ignore only a first run reads those rows");
  }
  const bool is_ahead =
      column_.is_time()
          ? column_.is_below(column_.value_at(task_.source_info.clock + kDay), watermark)
          : is_number(column_.type().kind) && (watermark == "Infinity" || watermark == "NaN");
  if (is_ahead) {
    report.warn("the watermark " + watermark.value_or("") + " of column " + name +
                " is more than a day ahead of the source's clock, so on_late_row: ignore misses "
                "new rows; correct that row, then use `rowlift state set`");
  }
}

}  // namespace rowlift
