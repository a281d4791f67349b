#pragma once

#include <functional>
#include <string>

#include "connector/table_write.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// Of a row that Staging::drop_unchanged() has kept: it found no stored row.
inline const std::string kIsNew = "_rowlift_new";

// A staging table, and the moves that its steps share. In every statement the staged
// rows are called s and the destination table d. MySQL lets a statement name a temporary table only
// once, so intermediate results go to further ones.
class Staging {
 public:
  // Applies a step to the staged rows that a condition picks. Throws Refusal.
  using Step = std::function<Counts(const std::string& rows)>;

  // After a comparison: the stored rows that found no equal. Only these may be removed. They all
  // lie in the slice.
  struct Unmatched {
    std::string condition;     // Of d.
    std::optional<Join> keys;  // The same as a join, if there are any and they have a key.
  };

  // `number` tells the stages of one transaction apart.
  Staging(Session& on, const Dialect& in, const WritePlan& of, int number, RejectSink reject);

  void create();
  void keep_key(int64_t ordinal, const TextRow& values);  // Of a row rejected on its way.
  void seal(int64_t last_ordinal);                        // Once the rows are in.
  void take_keys_from(const Staging& keys) { every_row_ = keys.every_row_; }
  const std::string& present_keys() const { return every_row_; }
  int64_t last_ordinal() const { return last_ordinal_; }
  void index_ordinals();
  void drop();

  // Creates a further temporary table of an ordinal and `columns`, indexed by them.
  std::string create_helper(std::vector<ColumnInfo> columns, const Names& lookup);
  // A helper that holds the ordinals from `from_where`; nothing if there are none.
  std::optional<std::string> collect(const std::string& from_where);
  static std::string is_in(const std::string& helper);
  void retire(const std::string& helper);
  // Sets a column of the rows that `helper` lists, and drops the list.
  void assign(const std::string& helper, const Assignment& value);

  // False if it is quickly seen that the table has none of the staged keys.
  bool may_meet_rows() const;

  // Where each join is a lookup for every row, one pass that sets unchanged rows aside makes the
  // later ones short. A row is unchanged if it equals, in `compared`, the row of its key that meets
  // `condition`. Its key still counts as present.
  // Returns whether it did so. The rows that are left then have kIsNew, in `staged`.
  bool drop_unchanged(const std::string& condition, const std::vector<size_t>& compared);

  void reject_where(const std::string& from_where, const std::string& column,
                    const std::string& reason);

  std::optional<Counts> try_step(const Step& step, const std::string& rows);
  // Tries every row that `rows` picks at once, and if that fails finds the ones to reject.
  Counts apply(const Step& step, const std::string& rows);

  // Runs a statement, and refuses if a trigger or a policy spared some row of `from_where`.
  int64_t write_all(const std::string& statement, const std::string& from_where);
  int64_t insert(const std::vector<Assignment>& extras, const std::string& where);  // Likewise.

  std::string column(const std::string& alias, size_t at) const;
  std::string differs(const std::vector<size_t>& columns) const;
  std::string same_key() const;
  std::string is_absent() const;   // Of d: no staged row has its key.
  std::string is_missing() const;  // Of d: it is in the slice, and the source lacks its key.
  // Those of them that meet `condition`, for a FROM clause with its WHERE; and their DELETE.
  std::string missing_rows(const std::string& condition = "TRUE") const;
  std::string delete_missing(const std::string& condition) const;
  std::string live_between(int64_t begin, int64_t end) const;  // Of s, by ordinal.
  std::string in_slice() const;  // Of the one table in the innermost FROM.
  Join join() const;
  std::vector<ColumnInfo> key_columns() const;

  Session& session;
  const Dialect& dialect;
  const WritePlan& plan;
  const std::string table;  // Both quoted.
  std::string staged;
  const std::string live = "s." + kOrdinal + " > 0";
  const Names key;
  bool is_compared = false;  // The client has left out the unchanged rows.
  std::optional<Unmatched> unmatched;

 private:
  int64_t require_all(int64_t expected, int64_t written) const;
  void create_table(const std::string& name, std::vector<ColumnInfo> columns, const Names& lookup);
  void drop_table(const std::string& name);
  // Returns the ordinal of the last of the rows, or nothing if there are none.
  std::optional<int64_t> report(const std::string& rows, const std::string& column,
                                const std::string& reason);

  const std::string number_;
  std::string every_row_;  // Holds the keys that are present.
  Names tables_;
  RejectSink reject_;
  int64_t last_ordinal_ = 0;
  int helpers_ = 0;
  bool ordinals_indexed_ = false;
};

}  // namespace rowlift::sql
