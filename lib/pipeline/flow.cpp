#include "pipeline/flow.h"

#include <algorithm>
#include <numeric>

#include "core/calendar.h"
#include "core/value_text.h"
#include "report/log.h"

namespace rowlift {

Flow::Flow(Route& route, ChangeSink& sink, TableReport& report, Rejects& rejects, Warn warn)
    : route_(route),
      sink_(sink),
      report_(report),
      rejects_(rejects),
      warn_(std::move(warn)),
      target_(sink.open(route.layout)) {
  report_.source = route.source.name.display();
  report_.target = route.target_name();
  if (route.position) report_.position = text_of(route.position->mark);
}

void Flow::load_snapshot(const SourceTable& shape, const Position& position, Reader* reader,
                         Mark& next) {
  reshape(std::make_shared<SourceTable>(shape));
  target_->begin_snapshot(reader != nullptr && !route_.spec.append &&
                          !sink_.is_empty(route_.layout.table.name));
  TableChanges rows;
  Batch& batch = rows.rows;
  while (reader != nullptr && reader->next(batch)) {
    rows.changes.resize(batch.rows, {.from_snapshot = true});
    for (Change& change : rows.changes) change.mark = std::exchange(next, next.next());
    picked_.resize(batch.rows);
    std::iota(picked_.begin(), picked_.end(), 0);
    target_->write(mapper_->map(rows, picked_));
    uncommitted_.snapshot += static_cast<int64_t>(batch.rows);
    uncommitted_.bytes_read += static_cast<int64_t>(batch.bytes_read);
  }
  sink_.commit({{target_.get(), {position, route_.origin.encode()}}});
  committed(position);
}

void Flow::reshape(std::shared_ptr<const SourceTable> shape) {
  judge(*shape);
  add_columns(*shape);
  mapper_ = std::make_unique<RowMapper>(route_, *shape);
  route_.origin.columns.clear();
  for (const ColumnInfo& column : shape->columns) {
    route_.origin.columns.emplace_back(column.name, column.type.name);
  }
  shape_ = std::move(shape);
}

void Flow::judge(const SourceTable& shape) {
  Origin& origin = route_.origin;
  const std::string table = shape.name.display();
  for (const auto& [name, type] : origin.columns) {
    const std::optional<size_t> at = position_of(shape.columns, name);
    if (at && shape.columns[*at].type.name == type) continue;
    if (std::exchange(origin.accepts_change, false)) return;
    throw Error(ErrorCode::schema_drift,
                "the column " + name + " of " + table +
                    (at ? " has changed from " + type + " to " + shape.columns[*at].type.name
                        : " has been dropped or renamed"),
                "Drop " + route_.target_name() +
                    " and run `rowlift state reset`; or change it to match, and run `rowlift state "
                    "adopt`.");
  }
  if (origin.columns.empty() || route_.spec.append) return;
  for (const ColumnInfo& column : shape.columns) {
    const auto is_it = [&](const auto& known) { return known.first == column.name; };
    const bool fills_old_rows = column.has_default || column.generated || !column.nullable;
    if (!fills_old_rows || std::ranges::any_of(origin.columns, is_it)) continue;
    route_.layout.table = sink_.describe(route_.layout.table.name);
    column_for(route_, column, sink_);
    const std::string cause = "the rows of " + table + " got values in the new column " +
                              column.name + " that the log lacks";
    if (!route_.pipeline.snapshot) {
      warn_(cause + "; with snapshotMode: none they stay NULL in " + route_.target_name());
      continue;
    }
    warn_(cause + ", so " + route_.target_name() + " gets a new snapshot");
    throw SnapshotNeeded(route_.layout.table.name);
  }
}

void Flow::add_columns(const SourceTable& shape) {
  TargetLayout& layout = route_.layout;
  std::vector<ColumnInfo> unwritten = shape.columns;
  std::ranges::copy(metadata_columns(route_.spec), std::back_inserter(unwritten));
  std::erase_if(unwritten, [&](const ColumnInfo& column) {
    return match_column(layout.columns, column.name).has_value();
  });
  if (unwritten.empty()) return;
  layout.table = sink_.describe(layout.table.name);
  std::vector<ColumnInfo> added;
  for (const ColumnInfo& from : unwritten) {
    if (auto column = column_for(route_, from, sink_)) added.push_back(std::move(*column));
  }
  if (added.empty()) return;
  target_->add_columns(added);
  layout.columns.insert(layout.columns.end(), added.begin(), added.end());
  for (const ColumnInfo& column : added) {
    log::info(route_.pipeline.name + ": " + route_.target_name() + " now takes " + column.name);
  }
}

void Flow::write(const TableChanges& changes) {
  note_messages(changes.messages);
  if (changes.changes.empty()) return;
  has_news_ = true;
  last_change_at_ = changes.changes.back().committed_at;
  uncommitted_.bytes_read += static_cast<int64_t>(changes.rows.bytes_read);
  picked_.clear();
  for (size_t row = 0; row < changes.changes.size(); ++row) {
    const Change& change = changes.changes[row];
    count(change, 1);
    if (change.operation == Operation::truncate) {
      truncate(change.mark);
    } else if (change.operation != Operation::remove || !route_.spec.skip_deletes) {
      picked_.push_back(row);
    }
  }
  if (picked_.empty()) return;
  if (route_.pipeline.broker.skips_undecodable) return write_or_reject(changes);
  target_->write(mapper_->map(changes, picked_));
}

void Flow::count(const Change& change, int64_t rows) {
  if (change.operation == Operation::insert) {
    (change.from_snapshot ? uncommitted_.snapshot : uncommitted_.inserted) += rows;
  } else if (change.operation == Operation::update) {
    uncommitted_.updated += rows;
  } else if (change.operation == Operation::remove) {
    (route_.spec.skip_deletes ? uncommitted_.deletes_skipped : uncommitted_.deleted) += rows;
  }
}

void Flow::note_messages(const Messages& messages) {
  std::ranges::for_each(messages.warnings, warn_);
  for (const SkippedMessage& skipped : messages.skipped) {
    reject(skipped.place, skipped.column, skipped.reason,
           {{"key", skipped.key}, {"value", skipped.value}});
  }
  if (messages.token.empty()) return;
  topic_token_ = messages.token;
  has_news_ = true;
}

// A message cannot be corrected at its source, so one that the target cannot hold is skipped too.
void Flow::write_or_reject(const TableChanges& changes) {
  RowMapper::Refusals refusals;
  const TargetRows rows = mapper_->map(changes, picked_, &refusals);
  if (refusals.empty()) return target_->write(rows);
  for (const auto& [row, refusal] : refusals) {
    NamedValues values;
    for (size_t at = 0; at < shape_->columns.size(); ++at) {
      const ColumnInfo& column = shape_->columns[at];
      values.emplace_back(column.name, text_of(column.type.kind, changes.rows.columns[at], row));
    }
    reject(changes.messages.places[row], refusal.column, refusal.reason, std::move(values));
    count(changes.changes[row], -1);
  }
  std::erase_if(picked_, [&](size_t row) { return refusals.contains(row); });
  if (!picked_.empty()) target_->write(mapper_->map(changes, picked_));
}

void Flow::reject(const MessagePlace& place, std::string column, std::string reason,
                  NamedValues values) {
  rejects_.add({.row = place.offset,
                .key = {{"topic", route_.source.name.name},
                        {"partition", std::to_string(place.partition)},
                        {"offset", std::to_string(place.offset)},
                        {"target", route_.target_name()}},
                .column = std::move(column),
                .reason = std::move(reason),
                .values = std::move(values)});
  if (uncommitted_rejects_++ > 0) return;
  warn_("messages of " + route_.source.name.name + " were skipped; see the rejects file");
}

void Flow::truncate(Mark mark) {
  const std::string cause = route_.source.name.display() + " was truncated";
  switch (route_.pipeline.on_truncate) {
    case OnTruncate::ignore: return;
    case OnTruncate::fail:
      throw Error(ErrorCode::source_changed, cause + ", and source.onTruncate is fail",
                  "Set it to apply or ignore, and run the pipeline again.");
    case OnTruncate::apply:
      if (route_.spec.append) return warn_(cause + "; " + route_.target_name() + " keeps its rows");
      picked_.clear();
      target_->truncate(mark);
  }
}

TargetCommit Flow::prepare_commit(Offset reached, const std::string& token) {
  if (uncommitted_rejects_ > 0) rejects_.sync();
  Position position{{reached, 0}, token, shape_->definition};
  if (route_.source.is_topic) {
    position.token = topic_token_.empty() ? route_.position.value().token : topic_token_;
  }
  return {target_.get(), {std::move(position), route_.origin.encode()}};
}

void Flow::committed(const Position& position) {
  route_.position = position;
  has_news_ = false;
  report_.counts += std::exchange(uncommitted_, {});
  rejects_.count_committed(std::exchange(uncommitted_rejects_, 0));
  report_.position = text_of(target_->durable());
  if (const auto at = std::exchange(last_change_at_, {})) {
    report_.lag = std::max<int64_t>(0, timestamp_now() - *at);
  }
  for (const std::string& warning : mapper_->warnings()) warn_(warning);
}

}  // namespace rowlift
