#include "load/position.h"

#include "core/calendar.h"
#include "core/conversion.h"
#include "core/text.h"
#include "load/column_names.h"
#include "load/source_identity.h"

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

TaskPosition::TaskPosition(const Task& task, const Plan& plan, std::optional<TaskState> stored,
                           IsEmpty table_is_empty)
    : task_(task),
      plan_(plan),
      column_(incremental_column(task.spec, task.source_info)),
      stored_(std::move(stored)),
      is_empty_(std::move(table_is_empty)),
      filter_(plan.request.filter) {
  if (!task.spec.selection.watermark_places.empty()) filter_.placed = Bound{column_};
  if (stored_ && has_no_watermark_column(*stored_)) stored_.reset();
  if (task.spec.scope.is_backfill()) {
    start_backfill();
  } else if (stored_) {
    start_at_watermark();
  }
}

bool TaskPosition::is_empty(const std::optional<ValueRange>& range) const {
  TablePart part = task_.slice();
  part.range = range;
  return !task_.table.exists || is_empty_(part);
}

void TaskPosition::start_backfill() {
  const RunScope& scope = task_.spec.scope;
  reads_all_ = false;
  filter_.bound = {column_, std::nullopt, true};
  if (scope.from) filter_.bound->value = checked_watermark(task_, *scope.from, "--from");
  if (scope.to) filter_.end = {column_, checked_watermark(task_, *scope.to, "--to"), true};
  const std::optional<std::string> from = filter_.bound->value;
  const std::optional<std::string> to = scope.to ? filter_.end->value : std::nullopt;
  const bool orders = Watermark::client_can_order(type());
  if (from && to && orders && !Watermark::is_below(type(), *from, *to)) {
    throw Error(ErrorCode::usage, "--from " + *from + " is not below --to " + *to,
                "--from is the first value to load, and --to the first to leave out.");
  }
  if (before() && task_.spec.on_destination_reset != OnDestinationReset::resume && is_empty()) {
    warnings_.push_back(task_.table.name.display() +
                        " was empty though the task has a watermark; "
                        "after this backfill no run will notice that");
  }
  if (!plan_.is_keyed() &&
      (!to || !before() || (orders && Watermark::is_below(type(), *before(), *to)))) {
    warnings_.emplace_back(
        "the range reaches past the watermark, so the next run would insert its rows again; move "
        "the watermark with `rowlift state set` first");
  }
}

void TaskPosition::start_at_watermark() {
  const TaskSpec& spec = task_.spec;
  const std::optional<std::string> watermark = before();
  require_same_source(task_, stored_.value());
  const bool reloads =
      spec.scope.full_reload || spec.on_destination_reset == OnDestinationReset::reload;
  if ((reloads || spec.on_destination_reset == OnDestinationReset::fail) && is_empty()) {
    if (reloads || !watermark) return;
    throw Error(
        ErrorCode::destination_reset,
        task_.table.name.display() + " is empty, but the task has the watermark " + *watermark,
        "Run `rowlift state reset FILE` to load everything again, or set "
        "on_destination_reset to reload or continue.");
  }
  checkpoint_ = checkpoint_in(stored_.value());
  try {
    if (watermark) start_ = Watermark::canonical(type(), *watermark);
  } catch (const BadValue& bad) {
    throw Error(ErrorCode::state_unreadable,
                "the stored watermark '" + excerpt(*watermark) + "' " + bad.reason +
                    ", and its column is now " + type().name,
                "Move it with `rowlift state set FILE VALUE`, or forget it with `rowlift state "
                "reset FILE`.");
  }
  if (checkpoint_ && checkpoint_->reads_all) return;
  if (spec.scope.full_reload) return checkpoint_.reset();

  reads_all_ = false;
  // With no watermark, earlier runs found only NULLs, and those must not be loaded twice.
  Bound bound{column_, std::nullopt, spec.load_mode != LoadMode::incremental};
  if (start_) bound.value = Watermark::look_back(type(), *start_, spec.lookback_seconds);
  (filter_.placed && bound.value ? filter_.placed : filter_.bound) = bound;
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
  std::optional<ValueRange> range;
  for (size_t at = 0; at < plan_.layout.loaded; ++at) {
    const ColumnInfo& column = plan_.layout.columns[at];
    // Otherwise the range means something else there, and the whole table must be empty.
    const Kind kind = column.type.kind;
    const bool same_scale =
        kind == type().kind || (is_number(kind) && is_number(type().kind)) ||
        (is_timestamp(kind) && is_timestamp(type().kind) && task_.spec.source_timezone.is_utc());
    if (plan_.request.columns[at] != column_ || !same_scale) continue;
    range = {column, filter_.bound.value().value, filter_.end ? filter_.end->value : std::nullopt};
  }
  if (is_empty(range)) return;
  throw Error(ErrorCode::would_double_rows,
              task_.table.name.display() +
                  " has rows that the backfill may insert again, as the task has no key",
              "Set primary_key_columns, or delete the rows of that range first.");
}

std::optional<std::string> TaskPosition::greatest(Source& source) const {
  Filter filter = filter_;
  if (start_ && !filter.bound) filter.bound = {column_, start_, true};
  const std::optional<std::string> found = source.greatest(column_, filter);
  return found ? found : start_;
}

bool TaskPosition::has_nulls(Source& source) const {
  return !filter_.placed && !task_.spec.scope.is_backfill() &&
         task_.source_info.columns[column_].nullable && source.has_nulls(column_, {});
}

void TaskPosition::advance(Watermark read, bool source_has_nulls, Transaction& transaction,
                           Report& report) const {
  if (task_.spec.scope.is_backfill()) return;
  if (source_has_nulls) {
    report.warn("incremental_column " + task_.source_info.columns[column_].name +
                " has NULLs; only a first run reads those rows");
  }
  if (start_ && (Watermark::client_can_order(type()) || !read.text())) read.observe(*start_);
  const bool ends_load = report.committed.transactions > 0 || (stored_ && stored_->has_checkpoint);
  const bool moves = report.rows_read > 0 || ends_load;
  const std::optional<std::string> after = moves ? read.text() : before();
  report.watermark = {before(), after};
  if (after) warn_if_ahead(*after, report);
  if (ends_load || (moves && (!stored_ || after != before())))
    transaction.save_state(task_.identity(report.commit_id()), {after, describe_source(task_)});
}

void TaskPosition::warn_if_ahead(const std::string& watermark, Report& report) const {
  const auto parsed = is_calendar(type().kind) ? parse_timestamp(watermark) : std::nullopt;
  const bool endless = is_number(type().kind) && (watermark == "Infinity" || watermark == "NaN");
  if (endless || (parsed && parsed->micros > task_.source_info.clock + kDay)) {
    report.warn("the watermark " + watermark + " of column " +
                task_.source_info.columns[column_].name +
                " is more than a day ahead of the source's clock, in the future, so new rows will "
                "be missed; correct that row, then use `rowlift state set`");
  }
}

}  // namespace rowlift
