#include "pipeline/row_mapper.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/decimal.h"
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

// Whether `to` keeps a key apart from all others: it does if the key converts back to itself.
bool stays_distinct(const Type& from, const Type& to, Value key, Value returned) {
  if (is_fixed_width(from.kind)) return key.number == returned.number;
  if (from.kind == Kind::decimal) return compare_decimals(key.bytes, returned.bytes) == 0;
  if (to.kind == Kind::text && to.fixed_length) return !key.bytes.ends_with(' ');
  const bool is_case_blind = to.kind == Kind::uuid && !from.exact_equality;
  return is_case_blind ? same_ignoring_case(key.bytes, returned.bytes)
                       : key.bytes == returned.bytes;
}

}  // namespace

RowMapper::RowMapper(const Route& route, const SourceTable& table_schema)
    : route_(route),
      table_schema_(table_schema),
      source_name_(table_schema.name.display()),
      inputs_(route.layout.columns.size()) {
  const std::vector<ColumnInfo>& columns = route.layout.columns;
  const auto input_from = [&](const ColumnInfo& from) -> ColumnInput* {
    const std::optional<size_t> at = match_column(columns, from.name);
    if (!at) return nullptr;  // The target computes it.
    if (inputs_[*at].converter) {
      throw Error(ErrorCode::schema_drift,
                  "two columns would go into " + route.target_name() + "." + columns[*at].name,
                  "Rename one of them.");
    }
    require_convertible(route, from, columns[*at]);
    inputs_[*at].converter.emplace(from.type, columns[*at].type, TimeZone(),
                                   route.pipeline.zero_dates_to_null,
                                   route.pipeline.rounds_decimals);
    return &inputs_[*at];
  };
  for (size_t at = 0; at < table_schema.columns.size(); ++at) {
    if (ColumnInput* input = input_from(table_schema.columns[at])) input->source = at;
  }
  const std::vector<ColumnInfo> metadata = metadata_columns(route.spec);
  for (size_t at = 0; at < metadata.size(); ++at) {
    if (ColumnInput* input = input_from(metadata[at]))
      input->metadata = route.spec.metadata[at].from;
  }
  for (const size_t at : route.layout.key) {
    ColumnInput& input = inputs_[at];
    input.in_key = true;
    if (!input.source) continue;
    const Type& from = table_schema.columns[*input.source].type;
    const Type& to = columns[at].type;
    if (!keeps_distinct(from, to) && !is_opaque(from.kind) && can_convert(to, from))
      input.way_back.emplace(to, from, TimeZone(), false);
  }
}

TargetRows RowMapper::map(const TableChanges& changes, std::span<const size_t> picked,
                          BadRows* bad_rows) {
  now_ = timestamp_now();
  change_ids_.clear();
  deleted_.clear();
  for (const size_t row : picked) {
    const Operation operation = changes.changes[row].operation;
    const bool removes = operation == Operation::remove || operation == Operation::vacate;
    change_ids_.push_back(changes.changes[row].change_id);
    deleted_.push_back(removes && !route_.spec.append ? 1 : 0);
  }

  place_unchanged(changes, picked);

  TargetRows rows{.change_ids = change_ids_, .deleted = deleted_};
  for (size_t at = 0; at < inputs_.size(); ++at) {
    ColumnInput& input = inputs_[at];
    input.built.clear();
    if (const std::optional<Metadata> what = input.metadata) {
      for (const size_t row : picked) add_metadata(*what, changes, row, input.built);
    }
    const Column& values = input.metadata ? input.built : gather(input, changes.rows, picked);
    failures_.clear();
    rows.columns.push_back(input.converter ? &input.converter->convert(values, failures_)
                                           : &values);
    if (input.way_back) check_key(at, values, *rows.columns.back());
    check(at, *rows.columns.back(), changes, picked, bad_rows);
  }
  return rows;
}

void RowMapper::place_unchanged(const TableChanges& changes, std::span<const size_t> picked) {
  unchanged_.clear();
  for (const CellPlace& cell : changes.messages.unchanged) {
    const auto row = std::ranges::lower_bound(picked, cell.row);
    const auto input = std::ranges::find(inputs_, std::optional(cell.column), &ColumnInput::source);
    if (row == picked.end() || *row != cell.row || input == inputs_.end()) continue;
    unchanged_.push_back(
        {static_cast<size_t>(row - picked.begin()), static_cast<size_t>(input - inputs_.begin())});
  }
  std::ranges::sort(unchanged_);
}

void RowMapper::check_key(size_t at, const Column& values, const Column& converted) {
  ColumnInput& input = inputs_[at];
  const Type& from = table_schema_.columns[*input.source].type;
  const Type& to = route_.layout.columns[at].type;
  const bool fixed_width = is_fixed_width(from.kind);
  std::vector<Converter::Failure> ignored;
  const Column& returned = input.way_back->convert(converted, ignored);
  for (size_t row = 0; row < values.size(); ++row) {
    if (converted.is_null(row)) continue;
    const Value key = values.value(row, fixed_width);
    if (!returned.is_null(row) && stays_distinct(from, to, key, returned.value(row, fixed_width)))
      continue;
    failures_.push_back({row, "the key '" + excerpt(text_of(from.kind, key)) +
                                  "' is not kept exactly by " + to.name +
                                  ", so it could overwrite another key's row"});
  }
}

const Column& RowMapper::gather(ColumnInput& input, const Batch& batch,
                                std::span<const size_t> picked) const {
  if (!input.source) {
    for (size_t row = 0; row < picked.size(); ++row) input.built.add_null();
    return input.built;
  }
  const Column& all = batch.columns[*input.source];
  if (picked.size() == batch.rows) return all;
  const bool fixed_width = is_fixed_width(table_schema_.columns[*input.source].type.kind);
  for (const size_t row : picked) {
    if (all.is_null(row)) {
      input.built.add_null();
    } else if (fixed_width) {
      input.built.add_number(all.number(row));
    } else {
      input.built.add_bytes(all.bytes(row));
    }
  }
  return input.built;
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
      write_change_id(change.change_id, column.buffer().room(kChangeIdTextSize));
      column.buffer().advance(kChangeIdTextSize);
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
                      std::span<const size_t> picked, BadRows* bad_rows) const {
  const ColumnInfo& target = route_.layout.columns[at];
  const bool in_key = inputs_[at].in_key;
  const auto refuse_if_it_counts = [&](size_t row, const std::string& reason) {
    if (deleted_[row] != 0 && !in_key) return;
    const BadRow bad_row{target.name, reason};
    if (bad_rows == nullptr) refuse(changes, picked[row], bad_row);
    bad_rows->emplace(picked[row], bad_row);
  };
  for (const Converter::Failure& failure : failures_) {
    refuse_if_it_counts(failure.row, failure.reason);
  }
  for (const CellPlace& cell : unchanged_) {
    if (cell.column != at || can_read_back(target.type.kind)) continue;
    refuse_if_it_counts(cell.row, "Debezium left the value out, and a column of the type " +
                                      target.type.name + " cannot keep its stored one");
  }
  if (!column.has_nulls() || (target.nullable && !in_key)) return;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row) || std::ranges::binary_search(unchanged_, CellPlace{row, at}))
      continue;
    refuse_if_it_counts(
        row, in_key ? "the key is NULL" : "the value is NULL, and the column is NOT NULL");
  }
}

void RowMapper::refuse(const TableChanges& changes, size_t row, const BadRow& bad_row) const {
  const std::string where = route_.target_name() + ", column " + bad_row.column;
  const std::string hint = bad_row.fix + "; or ";
  if (table_schema_.is_topic) {
    const MessagePlace& place = changes.messages.places[row];
    throw Error(ErrorCode::row_error,
                where + ", from topic " + source_name_ + ", partition " +
                    std::to_string(place.partition) + ", offset " + std::to_string(place.offset) +
                    ": " + bad_row.reason,
                hint + "set source.onDecodeError: skip.");
  }
  Names key;
  for (const std::string& name : table_schema_.primary_key) {
    const std::optional<size_t> part = position_of(table_schema_.columns, name);
    if (!part) continue;
    const auto value =
        text_of(table_schema_.columns[*part].type.kind, changes.rows.columns[*part], row);
    key.push_back(name + " = " + excerpt(value.value_or("NULL")));
  }
  throw Error(ErrorCode::row_error,
              where + (key.empty() ? "" : ", row " + join(key)) + ": " + bad_row.reason,
              hint + "correct the row at the source and run `rowlift state reset`.");
}

std::vector<std::string> RowMapper::warnings() const {
  std::vector<std::string> warnings;
  for (size_t at = 0; at < inputs_.size(); ++at) {
    const std::optional<Converter>& converter = inputs_[at].converter;
    if (!converter || !converter->rounded()) continue;
    const ColumnInfo& column = route_.layout.columns[at];
    warnings.push_back(route_.target_name() + ", column " + column.name +
                       ": values were rounded to what " + column.type.name + " keeps");
  }
  return warnings;
}

}  // namespace rowlift
