#include "connectors/mysql/binlog/commits_under_way.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "connectors/mysql/binlog/dump.h"
#include "core/text.h"

namespace rowlift::binlog {
namespace {

// A session owns its GTID from when it is logged until it is committed. The list reads
// "uuid:5#12:6#13", where # joins a number to its session.
Names owned_gtids(mysql::Connection& connection) {
  const std::string list = connection.first_value("SELECT @@GLOBAL.gtid_owned").value_or("");
  Names owned;
  for (const std::string_view server : split(list, ',')) {
    for (const std::string_view part : split(server, ':')) {
      if (part.find('#') != std::string_view::npos) owned.emplace_back(part);
    }
  }
  return owned;
}

// Those without a GTID are only counted, over the same span.
int64_t count_anonymous_commits(mysql::Connection& connection) {
  const sql::Rows rows =
      connection.query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'");
  return rows.empty() ? 0 : parse_integer(sql::cell(rows[0], 1)).value_or(0);
}

// Counts the transactions without a GTID from `place` to `end`, and moves `place` there.
int64_t count_logged(const ConnectOptions& options, LogPlace& place, const LogPlace& end) {
  int64_t count = 0;
  if (place.offset() == end.offset()) return count;
  Dump dump(options, place, 0);
  for (EventReader events(dump.fetch(), place); events.end() < end.offset();) {
    const auto event = events.next(std::chrono::seconds(1));
    if (event && event->type == EventType::anonymous_gtid) ++count;
  }
  place = end;
  return count;
}

}  // namespace

void await_commits_before(mysql::Connection& connection, ServerLog& log, const LogPlace& place) {
  using Clock = std::chrono::steady_clock;
  const auto deadline =
      Clock::now() + std::chrono::seconds(connection.options().lock_timeout_seconds);
  const auto pause = [&] {
    if (Clock::now() > deadline) {
      throw Error(ErrorCode::lock_timeout,
                  "source: a transaction that is being committed kept the snapshot from starting",
                  "SHOW PROCESSLIST lists it. It may be waiting for a replica.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };

  for (Names waiting = owned_gtids(connection); !waiting.empty();) {
    pause();
    const Names owned = owned_gtids(connection);
    std::erase_if(waiting, [&](const std::string& gtid) { return !contains(owned, gtid); });
  }

  // A busy server always has some under way. But it commits in the log's order, so they all lie
  // after `place` once as many have been logged there.
  LogPlace counted = place;
  for (int64_t later = 0; count_anonymous_commits(connection) > later;) {
    pause();
    if (log.commits_in_order()) later += count_logged(connection.options(), counted, log.head());
  }
}

}  // namespace rowlift::binlog
