#pragma once

#include <set>
#include <vector>

#include "connector/change_source.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/replication/pgoutput.h"

namespace rowlift::postgres {

// Holds back a mirror's changes from the first update that lacks a long value, until those values
// are read from the table. What it reads may be newer than the update; the change that made it so
// is then still to come, and so the mirror ends up exact.
class UnchangedValues {
 public:
  bool is_empty() const { return held_.empty(); }
  // How much of the lookups that memory allows for one batch is taken, from 0 to 1 and beyond.
  double load() const { return static_cast<double>(lookups_) / static_cast<double>(allowance_); }

  void hold(const Change& change, const pgoutput::Tuple& tuple, uint32_t xid);
  // Appends the held changes to `out`, but for updates of rows that have since gone.
  void release(Connection& connection, const Dialect& dialect, const std::vector<size_t>& key,
               TableChanges& out);

 private:
  struct Held {
    Change change;
    TextRow values;
    std::vector<size_t> lacking;
  };

  void wait_until_visible(Connection& connection) const;
  std::string query(const Dialect& dialect, const SourceTable& table,
                    const std::vector<size_t>& key, const std::vector<size_t>& columns) const;

  std::vector<Held> held_;
  std::set<uint32_t> transactions_;
  size_t lookups_ = 0;
  size_t allowance_ = 4;
};

}  // namespace rowlift::postgres
