#include "pipeline/row_mapper.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift {
namespace {

std::string_view name_of(Operation operation) {
  if (operation == Operation::insert) return "insert";
  return operation == Operation::update ? "update" : "delete";
}

void add_digits(int64_t number, Column& column) {
  append_text(Kind::integer, {number, {}}, column.buffer());
  column.end_bytes();
}

void add_copy(const Column& from, size_t row, Column& column) {
  return from.is_null(row) ? column.add_null() : column.add_bytes(from.bytes(row));
}

}  // namespace

RowMapper::RowMapper(const Route& route, const SourceTable& shape)
    : route_(route),
      shape_(shape),
      source_name_(shape.name.display()),
      feeds_(route.layout.columns.size()) {
  const std::vector<ColumnInfo>& columns = route.layout.columns;
  const auto feed_from = [&](const ColumnInfo& from) -> Feed* {
    const std::optional<size_t> at = match_column(columns, from.name);
    if (!at) return nullptr;  // The target computes it.
    if (feeds_[*at].converter) {
      throw Error(ErrorCode::schema_drift,
                  "two columns would go into " + route.target_name() + "." + columns[*at].name,
                  "Rename one of them.");
    }
    require_convertible(route, from, columns[*at]);
    feeds_[*at].converter.emplace(from.type, columns[*at].type, TimeZone(),
                                  route.pipeline.zero_dates_to_null);
    return &feeds_[*at];
  };
  for (size_t at = 0; at < shape.columns.size(); ++at) {
    if (Feed* feed = feed_from(shape.columns[at])) feed->source = at;
  }
  const std::vector<ColumnInfo> metadata = metadata_columns(route.spec);
  for (size_t at = 0; at < metadata.size(); ++at) {
    if (Feed* feed = feed_from(metadata[at])) feed->metadata = route.spec.metadata[at].from;
  }
  for (const size_t at : route.layout.key) feeds_[at].in_key = true;
}

TargetRows RowMapper::map(const TableChanges& changes, std::span<const size_t> picked,
                          Refusals* refusals) {
  now_ = timestamp_now();
  marks_.clear();
  deleted_.clear();
  for (const size_t row : picked) {
    const Operation operation = changes.changes[row].operation;
    const bool removes = operation == Operation::remove || operation == Operation::vacate;
    marks_.push_back(changes.changes[row].mark);
    deleted_.push_back(removes && !route_.spec.append ? 1 : 0);
  }

  TargetRows rows{.marks = marks_, .deleted = deleted_};
  for (size_t at = 0; at < feeds_.size(); ++at) {
    Feed& feed = feeds_[at];
    feed.built.clear();
    if (const std::optional<Metadata> what = feed.metadata) {
      for (const size_t row : picked) add_metadata(*what, changes, row, feed.built);
    }
    const Column& values = feed.metadata ? feed.built : gather(feed, changes.rows, picked);
    failures_.clear();
    rows.columns.push_back(feed.converter ? &feed.converter->convert(values, failures_) : &values);
    check(at, *rows.columns.back(), changes, picked, refusals);
  }
  return rows;
}

const Column& RowMapper::gather(Feed& feed, const Batch& batch,
                                std::span<const size_t> picked) const {
  if (!feed.source) {
    for (size_t row = 0; row < picked.size(); ++row) feed.built.add_null();
    return feed.built;
  }
  const Column& all = batch.columns[*feed.source];
  if (picked.size() == batch.rows) return all;
  const bool fixed_width = is_fixed_width(shape_.columns[*feed.source].type.kind);
  for (const size_t row : picked) {
    if (all.is_null(row)) {
      feed.built.add_null();
    } else if (fixed_width) {
      feed.built.add_number(all.number(row));
    } else {
      feed.built.add_bytes(all.bytes(row));
    }
  }
  return feed.built;
}

void RowMapper::add_metadata(Metadata what, const TableChanges& changes, size_t row,
                             Column& column) const {
  const Change& change = changes.changes[row];
  const Messages& messages = changes.messages;
  switch (what) {
    case Metadata::op: return column.add_bytes(name_of(change.operation));
    case Metadata::commit_ts:
      return change.from_snapshot ? column.add_null() : column.add_number(change.committed_at);
    case Metadata::ingest_ts: return column.add_number(now_);
    case Metadata::position:
      write_mark(change.mark, column.buffer().room(kMarkTextSize));
      column.buffer().advance(kMarkTextSize);
      return column.end_bytes();
    case Metadata::stream:
    case Metadata::source_table: return column.add_bytes(source_name_);
    case Metadata::phase: return column.add_bytes(change.from_snapshot ? "snapshot" : "stream");
    case Metadata::shard: return add_digits(messages.places[row].partition, column);
    case Metadata::sequence: return add_digits(messages.places[row].offset, column);
    case Metadata::msg_ts: {
      const std::optional<int64_t>& timestamp = messages.places[row].timestamp;
      return timestamp ? column.add_number(*timestamp) : column.add_null();
    }
    case Metadata::msg_key: return add_copy(messages.keys, row, column);
    case Metadata::headers: return add_copy(messages.headers, row, column);
  }
}

void RowMapper::check(size_t at, const Column& column, const TableChanges& changes,
                      std::span<const size_t> picked, Refusals* refusals) const {
  const ColumnInfo& target = route_.layout.columns[at];
  const bool in_key = feeds_[at].in_key;
  const auto refuse_if_it_counts = [&](size_t row, const std::string& reason) {
    if (deleted_[row] != 0 && !in_key) return;
    const Refusal refusal{target.name, reason};
    if (refusals == nullptr) refuse(changes, picked[row], refusal);
    refusals->emplace(picked[row], refusal);
  };
  for (const Converter::Failure& failure : failures_) {
    refuse_if_it_counts(failure.row, failure.reason);
  }
  if (!column.has_nulls() || (target.nullable && !in_key)) return;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row)) continue;
    refuse_if_it_counts(
        row, in_key ? "the key is NULL" : "the value is NULL, and the column is NOT NULL");
  }
}

void RowMapper::refuse(const TableChanges& changes, size_t row, const Refusal& refusal) const {
  const std::string where = route_.target_name() + ", column " + refusal.column;
  const std::string hint = "Change the target's column so that it takes the value; or ";
  if (shape_.is_topic) {
    const MessagePlace& place = changes.messages.places[row];
    throw Error(ErrorCode::row_error,
                where + ", from topic " + source_name_ + ", partition " +
                    std::to_string(place.partition) + ", offset " + std::to_string(place.offset) +
                    ": " + refusal.reason,
                hint + "set source.onDecodeError: skip.");
  }
  Names key;
  for (const std::string& name : shape_.primary_key) {
    const std::optional<size_t> part = position_of(shape_.columns, name);
    if (!part) continue;
    const auto value = text_of(shape_.columns[*part].type.kind, changes.rows.columns[*part], row);
    key.push_back(name + " = " + excerpt(value.value_or("NULL")));
  }
  throw Error(ErrorCode::row_error,
              where + (key.empty() ? "" : ", row " + join(key)) + ": " + refusal.reason,
              hint + "correct the row at the source and run `rowlift state reset`.");
}

std::vector<std::string> RowMapper::warnings() const {
  std::vector<std::string> warnings;
  for (size_t at = 0; at < feeds_.size(); ++at) {
    const std::optional<Converter>& converter = feeds_[at].converter;
    if (!converter || !converter->rounded()) continue;
    const ColumnInfo& column = route_.layout.columns[at];
    warnings.push_back(route_.target_name() + ", column " + column.name +
                       ": values were rounded to what " + column.type.name + " keeps");
  }
  return warnings;
}

}  // namespace rowlift
