#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "harness/text.h"

namespace rowlift::test {

// Makes random transactions on `items` and `notes`, and remembers what they did to `items`. Both
// tables start with (id, version), and no two changes write the same version.
class Workload {
 public:
  struct Change {
    std::string op;
    int id = 0;
    int version = 0;
    int old_id = 0;
  };

  // Both tables start with ids 1 to `rows`, at version 0.
  Workload(unsigned seed, int rows);

  std::string next_transaction();

  size_t changes() const { return history_.size(); }
  // Both as "op|id|version": the changes from this one on, and the rows before it as inserts.
  Strings changes_from(size_t first) const;
  Strings rows_before(size_t change) const;

 private:
  using Versions = std::map<int, int>;

  int pick(int below) { return static_cast<int>(random_() % static_cast<unsigned>(below)); }
  std::string change_row(const std::string& table, Versions& rows, std::vector<Change>& changes);

  std::mt19937 random_;
  int first_rows_;
  int version_ = 0;
  Versions items_;
  Versions notes_;
  std::vector<Change> history_;
};

}  // namespace rowlift::test
