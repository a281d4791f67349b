#include "sql/sql_target.h"

#include <algorithm>
#include <unordered_set>

#include "core/text.h"

namespace rowlift::sql {
namespace {

const std::string kDeleted = "_rowlift_deleted";
// A stage is kept between flushes, until this many bytes of dead rows would slow its scans.
constexpr size_t kStageReuseBytes = size_t{1} << 20;
constexpr size_t kBookkeepingPerRow = 64;

void append_number(int64_t number, Buffer& out) {
  std::memcpy(out.room(sizeof number), &number, sizeof number);
  out.advance(sizeof number);
}

// Whether changed rows are deleted and inserted again. Updates may collide on another unique index
// once the steps between them are left out, but only they keep what else hangs on a row.
bool replaces_rows(const TargetLayout& layout) {
  const TableInfo& table = layout.table;
  const auto is_written = [&](const ColumnInfo& column) {
    return column.generated || position_of(layout.columns, column.name);
  };
  return std::ranges::count_if(table.indexes, &Index::unique) > 1 && !table.has_triggers &&
         table.inbound.empty() && std::ranges::all_of(table.columns, is_written);
}

}  // namespace

SqlTarget::SqlTarget(SinkConnection& connection, TargetLayout layout,
                     std::function<void(size_t)> gathered)
    : connection_(connection),
      session_(connection.session()),
      dialect_(connection.dialect()),
      layout_(std::move(layout)),
      report_gathered_(std::move(gathered)),
      positions_(connection, layout_.table.name),
      table_(dialect_.table(layout_.table.name)),
      stage_(dialect_.temporary_name(layout_.table.name,
                                     "_rowlift_stage_" + std::to_string(stable_hash(table_)))) {
  positions_.prepare();
  if (const auto entry = positions_.load()) durable_ = entry->state.position.mark;
}

void SqlTarget::begin_snapshot(bool replace) {
  in_snapshot_ = true;
  writer_.reset();
  if (replace) truncate({});
}

std::vector<ColumnInfo> SqlTarget::staged_columns() const {
  std::vector<ColumnInfo> columns = layout_.columns;
  columns.push_back(dialect_.derive_column(kDeleted, plain_type(Kind::boolean), {}));
  for (ColumnInfo& column : columns) column.nullable = true;
  return columns;
}

RowWriter& SqlTarget::writer() {
  if (!writer_) {
    writer_ = merges() ? connection_.writer(stage_, staged_columns(), true)
                       : connection_.writer(table_, layout_.columns, false);
  }
  return *writer_;
}

void SqlTarget::write(const TargetRows& rows) {
  RowSet set{.columns = rows.columns, .first_ordinal = std::ssize(gathered_.ends)};
  const size_t before = gathered_.wire.size();
  if (merges()) {
    gather_keys(rows);
    set.columns.push_back(&deleted_flags_);
  }
  writer().encode(set, 0, rows.size(), gathered_.wire, gathered_.ends);
  report_gathered_(gathered_.wire.size() - before + rows.size() * kBookkeepingPerRow);
}

void SqlTarget::gather_keys(const TargetRows& rows) {
  deleted_flags_.clear();
  for (const uint8_t deleted : rows.deleted) deleted_flags_.add_number(deleted);
  gathered_.deleted.insert(gathered_.deleted.end(), rows.deleted.begin(), rows.deleted.end());
  Buffer& key = gathered_.keys.buffer();
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const size_t at : layout_.key) {
      const Column& column = *rows.columns[at];
      if (is_fixed_width(layout_.columns[at].type.kind)) {
        append_number(column.number(row), key);
      } else {
        append_number(std::ssize(column.bytes(row)), key);
        key.append(column.bytes(row));
      }
    }
    gathered_.keys.end_bytes();
  }
}

void SqlTarget::truncate(Mark /*mark*/) {
  gathered_ = {};
  surely_has_rows_ = false;
  connection_.begin();
  session_.execute("DELETE FROM " + table_);
}

void SqlTarget::add_columns(const std::vector<ColumnInfo>& columns) {
  flush();
  drop_stage();
  writer_.reset();
  layout_.columns.insert(layout_.columns.end(), columns.begin(), columns.end());
  const Names present = names_of(connection_.describe(layout_.table.name).columns);
  std::vector<ColumnInfo> missing = columns;
  std::erase_if(missing, [&](const ColumnInfo& column) { return contains(present, column.name); });
  if (missing.empty()) return;

  // ALTER would commit the rows so far without their position.
  const bool starts_over = connection_.in_transaction() && !connection_.alters_in_transaction();
  if (starts_over) connection_.roll_back();
  session_.execute(dialect_.add_columns(layout_.table.name, missing));
  if (!starts_over) return;
  throw Error(ErrorCode::transaction_conflict,
              "a transaction was rolled back to add a column to " + layout_.table.name.display(),
              "Run the pipeline again.");
}

void SqlTarget::flush() {
  if (gathered_.ends.empty()) return;
  connection_.begin();
  try {
    if (merges()) {
      merge();
    } else {
      send(std::vector<uint8_t>(gathered_.ends.size(), 1));
      surely_has_rows_ = true;
    }
  } catch (const Refusal& refusal) {
    throw Error(ErrorCode::row_error,
                layout_.table.name.display() + " refused a row: " + refusal.what(),
                "Change the target so that it takes the row; the pipeline resumes before it.");
  }
  gathered_ = {};
}

std::vector<uint8_t> SqlTarget::last_of_each_key() const {
  const size_t rows = gathered_.ends.size();
  std::vector<uint8_t> is_last(rows);
  std::unordered_set<std::string_view> seen(rows);
  for (size_t row = rows; row-- > 0;) {
    is_last[row] = seen.insert(gathered_.keys.bytes(row)).second ? 1 : 0;
  }
  return is_last;
}

void SqlTarget::send(const std::vector<uint8_t>& wanted) {
  constexpr size_t kPieceBytes = size_t{256} * 1024;
  const std::vector<size_t>& ends = gathered_.ends;
  Buffer piece;
  size_t row = 0;
  const Feed feed = [&]() -> std::optional<Piece> {
    piece.truncate(0);
    int64_t rows = 0;
    for (; row < ends.size() && piece.size() < kPieceBytes; ++row) {
      if (wanted[row] == 0) continue;
      piece.append(gathered_.wire.slice(row == 0 ? 0 : ends[row - 1], ends[row]));
      ++rows;
    }
    if (rows == 0) return {};
    return Piece{piece.view(), rows};
  };
  writer().write(feed, false);
}

void SqlTarget::merge() {
  if (stage_bytes_ == 0) {
    std::vector<ColumnInfo> columns = staged_columns();
    columns.insert(columns.begin(),
                   dialect_.derive_column(kOrdinal, plain_type(Kind::integer), {}));
    columns.front().nullable = false;
    session_.execute(dialect_.create_temporary(stage_, columns, {}));
  }
  stage_bytes_ += gathered_.wire.size();
  const std::vector<uint8_t> is_last = last_of_each_key();
  send(is_last);

  int64_t live = 0;
  int64_t deleted = 0;
  for (size_t row = 0; row < is_last.size(); ++row) {
    (gathered_.deleted[row] != 0 ? deleted : live) += is_last[row];
  }
  apply_stage(live, deleted);
  surely_has_rows_ = live > 0;
  if (stage_bytes_ > kStageReuseBytes) return drop_stage();
  session_.execute("DELETE FROM " + stage_);
}

void SqlTarget::apply_stage(int64_t live, int64_t deleted) {
  Names key;
  for (const size_t at : layout_.key) key.push_back(layout_.columns[at].name);
  const Join join{table_, stage_, dialect_.equal("d", key, "s", key)};
  const std::string is_deleted = "s." + kDeleted;
  const std::string is_live = "NOT " + is_deleted;
  const bool replaces = replaces_rows(layout_);
  if (deleted > 0 || replaces) {
    session_.execute(connection_.delete_joined(join, replaces ? "true" : is_deleted));
  }
  if (live == 0) return;

  std::vector<Assignment> assignments;
  for (const ColumnInfo& column : layout_.columns) {
    if (contains(key, column.name)) continue;
    assignments.push_back({column.name, "s." + dialect_.name(column.name)});
  }
  if (!replaces && !assignments.empty() &&
      session_.execute(dialect_.update(join, assignments, is_live)) == live) {
    return;
  }
  const Names columns = names_of(layout_.columns);
  session_.execute("INSERT INTO " + table_ + " (" + dialect_.list(columns) + ") " +
                   dialect_.traits().insert_options + "SELECT " + dialect_.list(columns, "s.") +
                   " FROM " + stage_ + " s LEFT JOIN " + table_ + " d ON " + join.on + " WHERE " +
                   is_live + " AND d." + dialect_.name(key.front()) + " IS NULL");
}

void SqlTarget::drop_stage() {
  if (std::exchange(stage_bytes_, 0) > 0) session_.execute(dialect_.drop_temporary(stage_));
}

void SqlTarget::save(const TargetState& state) {
  flush();
  connection_.begin();
  surely_has_rows_ = surely_has_rows_ || session_.has_row(table_);
  positions_.save({state, surely_has_rows_}, durable_);
}

void SqlTarget::committed(Mark mark) {
  durable_ = mark;
  if (std::exchange(in_snapshot_, false)) writer_.reset();
}

}  // namespace rowlift::sql
