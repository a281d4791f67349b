#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connector/change_source.h"
#include "core/error.h"

namespace rowlift {

// The log cannot bring the mirrors of these source tables up to date, and a re-sync can.
class OutOfSync : public Error {
 public:
  using Causes = std::vector<std::pair<TableName, std::string>>;

  OutOfSync(const Error& first, Causes causes) : Error(first), causes_(std::move(causes)) {}
  OutOfSync(const Error& cause, const TableName& table)
      : Error(cause), causes_{{table, cause.what()}} {}

  const Causes& causes() const { return causes_; }

 private:
  Causes causes_;
};

// Pre-flight's answer where the log will lack some changes of a table that does not resync.
inline std::string warning_of_gaps(const TableRequest& table, const std::string& cause) {
  if (!table.refuses_gaps) return cause;
  throw Error(
      ErrorCode::unsupported_table, "source: " + cause,
      "Use writeMode: upsert, or set acceptGaps: true for an append log without those changes.");
}

// Throws OutOfSync if each of the tables may be re-synced, and otherwise the cause itself.
[[noreturn]] inline void lose_track(const std::vector<TableRequest>& tables, const Error& cause) {
  OutOfSync::Causes causes;
  for (const TableRequest& table : tables) {
    if (!table.resyncs) throw Error(cause);
    causes.emplace_back(table.name, cause.what());
  }
  throw OutOfSync(cause, causes);
}

}  // namespace rowlift
