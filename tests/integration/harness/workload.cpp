#include "harness/workload.h"

namespace rowlift::test {
namespace {

// Changes keep to few keys, so that one batch often has several of the same.
constexpr int kBusyKeys = 60;

std::string shown(const std::string& op, int id, int version) {
  return op + "|" + std::to_string(id) + "|" + std::to_string(version);
}

}  // namespace

Workload::Workload(unsigned seed, int rows) : random_(seed), first_rows_(rows) {
  for (int id = 1; id <= kBusyKeys; ++id) items_[id] = notes_[id] = 0;
}

std::string Workload::next_transaction() {
  Versions items = items_;
  Versions notes = notes_;
  std::vector<Change> of_items;
  std::vector<Change> of_notes;
  std::string sql = "BEGIN;\n";
  for (int left = 1 + pick(pick(10) == 0 ? 60 : 6); left > 0; --left) {
    sql +=
        pick(3) == 0 ? change_row("notes", notes, of_notes) : change_row("items", items, of_items);
    sql += ";\n";
  }
  if (pick(8) == 0) return sql + "ROLLBACK";
  items_ = items;
  notes_ = notes;
  history_.insert(history_.end(), of_items.begin(), of_items.end());
  return sql + "COMMIT";
}

std::string Workload::change_row(const std::string& table, Versions& rows,
                                 std::vector<Change>& changes) {
  const int id = 1 + pick(kBusyKeys);
  const std::string where = " WHERE id = " + std::to_string(id);
  const std::string version = std::to_string(++version_);
  if (!rows.contains(id)) {
    rows[id] = version_;
    changes.push_back({"insert", id, version_, id});
    const int repeats = table == "notes" ? 1000 : 1;
    return "INSERT INTO " + table + " VALUES (" + std::to_string(id) + ", " + version +
           ", repeat('v" + version + "', " + std::to_string(repeats) + "))";
  }
  if (pick(4) == 0) {
    changes.push_back({"delete", id, rows[id], id});
    rows.erase(id);
    return "DELETE FROM " + table + where;
  }
  const int other = 1 + pick(kBusyKeys);
  const int new_id = rows.contains(other) ? id : other;
  rows.erase(id);
  rows[new_id] = version_;
  changes.push_back({"update", new_id, version_, id});
  return "UPDATE " + table + " SET version = " + version + ", id = " + std::to_string(new_id) +
         where;
}

Strings Workload::changes_from(size_t first) const {
  Strings lines;
  for (size_t at = first; at < history_.size(); ++at) {
    lines.push_back(shown(history_[at].op, history_[at].id, history_[at].version));
  }
  return lines;
}

Strings Workload::rows_before(size_t change) const {
  Versions rows;
  for (int id = 1; id <= first_rows_; ++id) rows[id] = 0;
  for (size_t at = 0; at < change; ++at) {
    rows.erase(history_[at].old_id);
    if (history_[at].op != "delete") rows[history_[at].id] = history_[at].version;
  }
  Strings lines;
  for (const auto& [id, version] : rows) lines.push_back(shown("insert", id, version));
  return lines;
}

}  // namespace rowlift::test
