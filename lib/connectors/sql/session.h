#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connector/source.h"
#include "connectors/sql/row_writer.h"
#include "core/value_text.h"

namespace rowlift::sql {

using Rows = std::vector<TextRow>;

// A connection, as the statements that both families share need it. Every member throws Error; a
// destination's throws Refusal when the fault lies in a row.
class Session {
 public:
  virtual ~Session() = default;

  virtual int64_t execute(const std::string& statement) = 0;  // Returns the rows that it touched.
  virtual Rows query(const std::string& statement) = 0;
  // Undoes `work` and returns the Refusal, if it throws one.
  virtual std::optional<Refusal> attempt(const std::function<void()>& work) = 0;

  std::optional<std::string> first_value(const std::string& statement) {
    const Rows rows = query(statement);
    return rows.empty() ? std::nullopt : rows[0][0];
  }
  int64_t number(const std::string& statement) {
    return std::stoll(first_value(statement).value_or("0"));
  }
  bool has_row(const std::string& from_where) {
    return !query("SELECT 1 FROM " + from_where + " LIMIT 1").empty();
  }
};

// A cell of a catalog query, where NULL and empty text mean the same.
inline std::string cell(const TextRow& row, size_t at) { return row[at].value_or(""); }
inline bool flag(const TextRow& row, size_t at) { return row[at] == "t" || row[at] == "1"; }

}  // namespace rowlift::sql
