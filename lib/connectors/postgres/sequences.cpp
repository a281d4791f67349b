#include "connectors/postgres/sequences.h"

namespace rowlift::postgres {
namespace {

using sql::cell;
using sql::flag;

// The rising sequences that a column's identity owns or that its default calls.
sql::Rows sequences_of(Connection& connection, const std::string& table,
                       const std::string& column) {
  return connection.query(
      "SELECT seqrelid::regclass, seqmax, has_sequence_privilege(seqrelid, 'SELECT') AND "
      "has_column_privilege(attrelid, attnum, 'SELECT'), "
      "has_sequence_privilege(seqrelid, 'UPDATE') FROM pg_attribute, pg_sequence WHERE attrelid "
      "= " +
      table + "::regclass AND attname = " + column +
      " AND seqincrement > 0 AND seqrelid IN (SELECT objid FROM pg_depend WHERE classid = "
      "'pg_class'::regclass AND refclassid = classid "
      "AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i' UNION ALL SELECT "
      "refobjid FROM pg_attrdef d JOIN pg_depend "
      "ON classid = 'pg_attrdef'::regclass AND objid = d.oid WHERE adrelid = attrelid AND adnum = "
      "attnum)");
}

}  // namespace

std::vector<std::string> check_sequences(Connection& connection, const Dialect& dialect,
                                         const WritePlan& plan, bool advance) {
  std::vector<std::string> warnings;
  const std::string table = dialect.table(plan.table.name);
  for (size_t at = 0; at < plan.loaded; ++at) {
    const ColumnInfo& column = plan.columns[at];
    if (!column.has_default || column.type.kind != Kind::integer) continue;
    for (const TextRow& row :
         sequences_of(connection, dialect.string(table), dialect.string(column.name))) {
      const std::string sequence = cell(row, 0);
      const std::string subject = "the sequence " + sequence + " of column " + column.name;
      if (!flag(row, 2)) {
        warnings.push_back(
            subject +
            " may be behind the loaded ids; grant SELECT and UPDATE on it to have it advanced");
        continue;
      }
      const auto greatest =
          connection.first_value("SELECT id FROM (SELECT max(" + dialect.name(column.name) +
                                 ") AS id FROM " + table + ") loaded, " + sequence +
                                 " WHERE id > last_value OR (id = last_value AND NOT is_called)");
      if (!greatest) continue;
      const std::string statement =
          "SELECT setval(" + dialect.string(sequence) + ", " + *greatest + ")";
      if (advance && flag(row, 3) && std::stoll(*greatest) <= std::stoll(cell(row, 1))) {
        // A run that shares the table may have moved it further meanwhile.
        connection.execute(statement + " FROM " + sequence + " WHERE last_value <= " + *greatest);
      } else {
        warnings.push_back(
            subject +
            " is behind the loaded ids, so a later insert may collide; run: " + statement);
      }
    }
  }
  return warnings;
}

}  // namespace rowlift::postgres
