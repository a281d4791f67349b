#include "connectors/postgres/replication/unchanged_values.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "connectors/postgres/text_format.h"
#include "core/text.h"

namespace rowlift::postgres {
namespace {

constexpr size_t kLookupBytes = size_t{2} << 20;
constexpr size_t kMostLookups = 256;

}  // namespace

void UnchangedValues::hold(const Change& change, const pgoutput::Tuple& tuple, uint32_t xid) {
  using State = pgoutput::Field::State;
  Held& held = held_.emplace_back(Held{change, TextRow(tuple.size())});
  for (size_t at = 0; at < tuple.size(); ++at) {
    if (tuple[at].state == State::text) held.values[at] = tuple[at].text;
    if (tuple[at].state == State::unchanged) held.lacking.push_back(at);
  }
  if (held.lacking.empty()) return;
  ++lookups_;
  transactions_.insert(xid);
}

// A commit is in the log before other sessions see it, by as long as a synchronous standby takes.
void UnchangedValues::wait_until_visible(Connection& connection) const {
  using namespace std::chrono;
  const std::string ids =
      join(transactions_, ", ", [](uint32_t xid) { return "'" + std::to_string(xid) + "'"; });
  const auto deadline = steady_clock::now() + seconds(connection.options().lock_timeout_seconds);
  while (connection.has_row("pg_locks WHERE transactionid IN (" + ids + ")")) {
    if (steady_clock::now() > deadline) {
      throw Error(ErrorCode::lock_timeout, "source: a logged commit has not become visible",
                  "Check the server's synchronous standbys.");
    }
    std::this_thread::sleep_for(milliseconds(5));
  }
}

std::string UnchangedValues::query(const Dialect& dialect, const SourceTable& table,
                                   const std::vector<size_t>& key,
                                   const std::vector<size_t>& columns) const {
  Names rows;
  for (size_t row = 0; row < held_.size(); ++row) {
    if (held_[row].lacking.empty()) continue;
    const auto literal = [&](size_t at) {
      const std::optional<std::string>& value = held_[row].values[at];
      return (value ? dialect.string(*value) : "NULL") + "::" + table.columns[at].type.name;
    };
    rows.push_back("(" + std::to_string(row) + ", " + join(key, ", ", literal) + ")");
  }
  const auto column = [&](size_t at) { return "t." + dialect.name(table.columns[at].name); };
  int place = 1;
  const auto matches = [&](size_t at) {
    return column(at) + " = wanted.column" + std::to_string(++place);
  };
  return "SELECT wanted.column1, " + join(columns, ", ", column) + " FROM (VALUES " + join(rows) +
         ") wanted JOIN " + dialect.table(table.name) + " t ON " + join(key, " AND ", matches);
}

void UnchangedValues::release(Connection& connection, const Dialect& dialect,
                              const std::vector<size_t>& key, TableChanges& out) {
  if (held_.empty()) return;
  std::set<size_t> lacking;
  for (const Held& held : held_) lacking.insert(held.lacking.begin(), held.lacking.end());
  const std::vector<size_t> columns(lacking.begin(), lacking.end());
  wait_until_visible(connection);
  size_t bytes = 1;
  for (TextRow& found : connection.query(query(dialect, *out.table, key, columns))) {
    Held& held = held_.at(std::stoul(sql::cell(found, 0)));
    for (const size_t at : std::exchange(held.lacking, {})) {
      held.values[at] = std::move(found[1 + std::ranges::find(columns, at) - columns.begin()]);
      bytes += held.values[at] ? held.values[at]->size() : 0;
    }
  }
  for (const Held& held : held_) {
    if (!held.lacking.empty()) continue;
    for (size_t at = 0; at < held.values.size(); ++at) {
      if (const std::optional<std::string>& value = held.values[at]) {
        add_parsed(*value, out.table->columns[at].type, out.rows.columns[at]);
      } else {
        out.rows.columns[at].add_null();
      }
    }
    ++out.rows.rows;
    out.changes.push_back(held.change);
  }
  out.rows.bytes_read += bytes;
  allowance_ = std::clamp(kLookupBytes * lookups_ / bytes, size_t{1},
                          std::min(2 * allowance_, kMostLookups));
  held_.clear();
  transactions_.clear();
  lookups_ = 0;
}

}  // namespace rowlift::postgres
