#include "connectors/sql/staging.h"

#include "connectors/sql/isolate.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

std::vector<ColumnInfo> with_ordinal(const Dialect& dialect, std::vector<ColumnInfo> columns) {
  for (ColumnInfo& column : columns) column.nullable = true;
  ColumnInfo ordinal = dialect.derive_column(kOrdinal, plain_type(Kind::integer), {});
  ordinal.nullable = false;
  columns.insert(columns.begin(), std::move(ordinal));
  return columns;
}

// Outside COPY, a domain's check names the domain and not the column.
std::string blamed_columns(const WritePlan& plan, const Refusal& refusal) {
  if (refusal.domain.empty()) return refusal.column;
  Names names;
  for (const ColumnInfo& column : plan.columns) {
    if (column.domain == refusal.domain) names.push_back(column.name);
  }
  return join(names, " or ");
}

}  // namespace

Staging::Staging(Session& on, const Dialect& in, const WritePlan& of, int number, RejectSink reject)
    : session(on),
      dialect(in),
      plan(of),
      table(in.table(of.table.name)),
      staged(in.temporary_name(of.table.name, "_rowlift_stage" + std::to_string(number))),
      key(of.names_at(of.key)),
      number_(std::to_string(number)),
      every_row_(staged),
      reject_(std::move(reject)) {}

void Staging::create() {
  const bool searched = plan.finds_missing || (plan.history && !join().table_has_index);
  create_table(staged, plan.columns, searched ? key : Names{});
}

void Staging::create_table(const std::string& name, std::vector<ColumnInfo> columns,
                           const Names& lookup) {
  session.execute(
      dialect.create_temporary(name, with_ordinal(dialect, std::move(columns)), lookup));
  tables_.push_back(name);
}

void Staging::drop_table(const std::string& name) {
  session.execute(dialect.drop_temporary(name));
  std::erase(tables_, name);
}

void Staging::drop() {
  // SingleStore drops one table at a time.
  for (const std::string& name : tables_) session.execute(dialect.drop_temporary(name));
  tables_.clear();
}

void Staging::keep_key(int64_t ordinal, const TextRow& values) {
  std::string row = std::to_string(-ordinal);
  for (size_t at = 0; at < values.size(); ++at) {
    if (!values[at]) return;
    row += ", " + dialect.literal(plan.columns[plan.key[at]].type, cell(values, at));
  }
  // A key that the stage refuses cannot be in the table either.
  session.attempt([&] {
    session.execute("INSERT INTO " + staged + " (" + kOrdinal + ", " + dialect.list(key) +
                    ") VALUES (" + row + ")");
  });
}

void Staging::seal(int64_t last_ordinal) {
  last_ordinal_ = last_ordinal;
  if (key.empty()) return;
  const std::string statement = dialect.analyze(staged, key, join().table_has_index);
  if (!statement.empty()) session.execute(statement);
}

std::string Staging::create_helper(std::vector<ColumnInfo> columns, const Names& lookup) {
  std::string helper = dialect.temporary_name(
      plan.table.name, "_rowlift_work" + number_ + "_" + std::to_string(++helpers_));
  create_table(helper, std::move(columns), lookup);
  return helper;
}

std::optional<std::string> Staging::collect(const std::string& from_where) {
  std::string helper = create_helper({}, {});
  if (session.execute("INSERT INTO " + helper + " SELECT s." + kOrdinal + " FROM " + from_where) ==
      0) {
    drop_table(helper);
    return {};
  }
  if (const auto index = dialect.index_ordinals(helper); !index.empty()) session.execute(index);
  return helper;
}

std::string Staging::is_in(const std::string& helper) {
  return "s." + kOrdinal + " IN (SELECT " + kOrdinal + " FROM " + helper + ")";
}

void Staging::assign(const std::string& helper, const Assignment& value) {
  // The roles are swapped here: d is the stage, and s the list.
  const Join listed{staged, helper, "d." + kOrdinal + " = s." + kOrdinal};
  session.execute(dialect.update(listed, {value}, "TRUE"));
  drop_table(helper);
}

void Staging::retire(const std::string& helper) { assign(helper, {kOrdinal, "-d." + kOrdinal}); }

// Serial keys, and the portions of a first load, arrive beyond the stored ones. One look at the
// index then saves two lookups for each row.
bool Staging::may_meet_rows() const {
  if (!session.has_row(table)) return false;
  if (key.size() != 1 || !join().table_has_index) return true;
  const Type& type = plan.columns[plan.key.front()].type;
  if (type.kind != Kind::integer) return true;
  const std::string id = dialect.name(key.front());
  const TextRow range =
      session.query("SELECT MIN(" + id + "), MAX(" + id + ") FROM " + staged).at(0);
  if (!range[0]) return true;
  // With LIMIT 1 in place of MIN, a planner may hope for an early hit and scan the table.
  const auto next = session.first_value("SELECT MIN(" + id + ") FROM " + table + " WHERE " + id +
                                        " >= " + dialect.literal(type, cell(range, 0)));
  return next && std::stoll(*next) <= std::stoll(cell(range, 1));
}

bool Staging::drop_unchanged(const std::string& condition, const std::vector<size_t>& compared) {
  if (dialect.traits().hashes_joins || !join().table_has_index) return false;
  std::vector<ColumnInfo> loaded = plan.columns;
  loaded.resize(plan.loaded);
  if (plan.history && plan.history->dated_by)
    loaded.push_back(plan.columns[*plan.history->dated_by]);
  const std::string values = dialect.list(names_of(loaded), "s.");
  loaded.push_back(dialect.derive_column(kIsNew, plain_type(Kind::boolean), {}));
  const std::string changed = create_helper(loaded, {});
  // Unlike IS NULL, this does not take MySQL's zero date for NULL.
  const std::string is_new = "(" + same_key() + ") IS NOT TRUE";
  session.execute("INSERT INTO " + changed + " SELECT s." + kOrdinal + ", " + values + ", " +
                  is_new + " FROM " + staged + " s LEFT JOIN " + table + " d ON " + same_key() +
                  " AND " + condition + " WHERE " + live + " AND (" + is_new +
                  (compared.empty() ? "" : " OR " + differs(compared)) + ")");
  staged = changed;
  return true;
}

void Staging::index_ordinals() {
  if (std::exchange(ordinals_indexed_, true)) return;
  if (const auto index = dialect.index_ordinals(staged); !index.empty()) session.execute(index);
}

std::optional<int64_t> Staging::report(const std::string& rows, const std::string& column_name,
                                       const std::string& reason) {
  std::string values;
  for (size_t at = 0; at < plan.loaded; ++at) {
    values += dialect.as_text(plan.columns[at].type, column("s", at)) + ", ";
  }
  std::optional<int64_t> last;
  for (TextRow& row : session.query("SELECT " + values + "s." + kOrdinal + " FROM " + rows)) {
    last = std::stoll(cell(row, plan.loaded));
    row.pop_back();
    reject_({*last, std::move(row), column_name, reason});
  }
  return last;
}

void Staging::reject_where(const std::string& from_where, const std::string& column_name,
                           const std::string& reason) {
  const std::optional<std::string> helper = collect(from_where);
  if (!helper) return;
  index_ordinals();
  // A few rows at a time, since each may be large.
  for (std::optional<int64_t> last = 0; last;) {
    last = report("(SELECT " + kOrdinal + " FROM " + *helper + " WHERE " + kOrdinal + " > " +
                      std::to_string(*last) + " ORDER BY 1 LIMIT 16) w JOIN " + staged +
                      " s ON s." + kOrdinal + " = w." + kOrdinal + " ORDER BY s." + kOrdinal,
                  column_name, reason);
  }
  retire(*helper);
}

std::optional<Counts> Staging::try_step(const Step& step, const std::string& rows) {
  Counts changes;
  if (session.attempt([&] { changes = step(rows); })) return {};
  return changes;
}

Counts Staging::apply(const Step& step, const std::string& rows) {
  if (const auto whole = try_step(step, rows)) return *whole;
  index_ordinals();
  Counts total;
  const auto attempt = [&](int64_t begin, int64_t end) {
    return session.attempt([&] {
      const Counts part = step(rows + " AND " + live_between(begin, end));
      total.inserted += part.inserted;
      total.updated += part.updated;
      total.expired += part.expired;
    });
  };
  isolate_refusals(1, last_ordinal_ + 1, attempt, [&](int64_t row, const Refusal& refusal) {
    const std::string is_row = kOrdinal + " = " + std::to_string(row);
    // With no such row, the fault lies with the statement and not with any row.
    if (!report(staged + " s WHERE " + is_row, blamed_columns(plan, refusal), refusal.what()))
      throw refusal;
    session.execute("UPDATE " + staged + " SET " + kOrdinal + " = -" + kOrdinal + " WHERE " +
                    is_row);
  });
  return total;
}

int64_t Staging::write_all(const std::string& statement, const std::string& from_where) {
  if (!plan.table.has_triggers && !plan.table.filters_rows) return session.execute(statement);
  const int64_t expected = session.number("SELECT COUNT(*) FROM " + from_where);
  return require_all(expected, session.execute(statement));
}

int64_t Staging::require_all(int64_t expected, int64_t written) const {
  if (written >= expected) return written;
  throw Refusal(plan.table.filters_rows
                    ? "a row-level security policy or a trigger keeps the row from being written"
                    : "a trigger discarded the row");
}

std::string Staging::column(const std::string& alias, size_t at) const {
  return alias + "." + dialect.name(plan.columns[at].name);
}

std::string Staging::differs(const std::vector<size_t>& columns) const {
  return "(" +
         rowlift::join(columns, " OR ",
                       [&](size_t at) {
                         return dialect.differs(plan.columns[at].type, column("d", at),
                                                column("s", at));
                       }) +
         ")";
}

std::string Staging::same_key() const { return dialect.equal("d", key, "s", key); }

std::string Staging::live_between(int64_t begin, int64_t end) const {
  return "s." + kOrdinal + " BETWEEN " + std::to_string(begin) + " AND " + std::to_string(end - 1);
}

std::string Staging::is_missing() const {
  return (unmatched ? unmatched->condition + " AND " : "") + is_absent() + " AND " + in_slice();
}

// Given a subquery in place of the join, MariaDB may scan and lock the table.
std::string Staging::missing_rows(const std::string& condition) const {
  return unmatched && unmatched->keys
             ? dialect.joined(*unmatched->keys) + " WHERE " + is_absent() + " AND " + condition
             : table + " d WHERE " + is_missing() + " AND " + condition;
}

std::string Staging::delete_missing(const std::string& condition) const {
  return unmatched && unmatched->keys
             ? dialect.delete_joined(*unmatched->keys, is_absent() + " AND " + condition)
             : dialect.delete_from(table) + " WHERE " + is_missing() + " AND " + condition;
}

std::string Staging::is_absent() const {
  return "NOT EXISTS (SELECT 1 FROM " + every_row_ + " s WHERE " + same_key() + ")";
}

std::string Staging::in_slice() const {
  return plan.slice.empty() ? "TRUE" : bracketed(plan.slice);
}

Join Staging::join() const { return {table, staged, same_key(), plan.table.is_indexed_by(key)}; }

int64_t Staging::insert(const std::vector<Assignment>& extras, const std::string& where) {
  Names names;
  Names values;
  for (size_t at = 0; at < plan.loaded; ++at) {
    names.push_back(plan.columns[at].name);
    values.push_back(column("s", at));
  }
  for (const Assignment& extra : extras) {
    names.push_back(extra.column);
    values.push_back(extra.value);
  }
  const std::string rows = staged + " s WHERE " + where;
  const std::string statement = "INSERT INTO " + table + " (" + dialect.list(names) + ") " +
                                dialect.traits().insert_options + "SELECT " +
                                rowlift::join(values) + " FROM " + rows;
  if (!plan.table.filters_rows || !plan.access.reads) return write_all(statement, rows);
  // A later run would load a hidden row again. With RETURNING, the server refuses such a row.
  const int64_t expected = session.number("SELECT COUNT(*) FROM " + rows);
  return require_all(expected,
                     session.number("WITH added AS (" + statement + " RETURNING " +
                                    dialect.name(names.front()) + ") SELECT COUNT(*) FROM added"));
}

std::vector<ColumnInfo> Staging::key_columns() const {
  std::vector<ColumnInfo> columns;
  columns.reserve(plan.key.size());
  for (const size_t at : plan.key) columns.push_back(plan.columns[at]);
  return columns;
}

}  // namespace rowlift::sql
