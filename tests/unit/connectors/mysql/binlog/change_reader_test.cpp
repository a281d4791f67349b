#include "connectors/mysql/binlog/change_reader.h"

#include <zlib.h>

#include <catch2/catch.hpp>

#include "captured_logs.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift::binlog {
namespace {

using Catch::Contains;

// A captured log that a test may edit before it reads it.
struct Replay {
  explicit Replay(const CapturedLog& log)
      : table{{{std::string(log.database), "items"}, {"id"}},
              {{LogPlace::from_token(log.token).offset(), 0},
               std::string(log.token),
               std::string(log.definition)}} {
    for (const std::string_view hex : log.events) {
      Buffer bytes;
      append_unhexed(hex, bytes);
      events.emplace_back(bytes.view());
    }
  }

  // Returns a line for each change.
  Names read() {
    size_t sent = 0;
    const Fetch fetch = [&](std::chrono::milliseconds) -> std::optional<std::string_view> {
      if (sent == events.size()) return {};
      return events[sent++];
    };
    ChangeReader reader(fetch, {table},
                        {.charset = [](uint16_t) { return "utf8mb4"; },
                         .hidden_columns = [](const TableName&) { return 0; }});
    Names lines;
    changes.clear();
    do {
      reader.next(batch, {});
      const TableChanges& found = batch.tables[0];
      for (size_t row = 0; row < found.rows.rows; ++row) lines.push_back(line(found, row));
      changes.insert(changes.end(), found.changes.begin(), found.changes.end());
    } while (sent < events.size() || batch.tables[0].rows.rows > 0);
    return lines;
  }

  static std::string line(const TableChanges& found, size_t row) {
    const Names operations = {"insert", "update", "remove", "vacate", "truncate"};
    std::string text = operations[static_cast<size_t>(found.changes[row].operation)];
    for (size_t at = 0; at < found.rows.columns.size(); ++at) {
      text +=
          "|" +
          text_of(found.table->columns[at].type.kind, found.rows.columns[at], row).value_or("NULL");
    }
    return text;
  }

  FollowedTable table;
  std::vector<std::string> events;
  ChangeBatch batch;
  std::vector<Change> changes;
};

void renew_checksum(std::string& event) {
  const size_t size = event.size() - 4;
  const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), size);
  for (size_t at = 0; at < 4; ++at) event[size + at] = static_cast<char>(sum >> 8 * at);
}

std::string commit_time(const Change& change) {
  return text_of(Kind::timestamp_tz, Value{change.committed_at});
}

const Names kChanges = {R"(insert|1|-12.50|m|{"a": [1.5, "é"]})",
                        "insert|2|NULL|s|NULL",
                        R"(vacate|1|-12.50|m|{"a": [1.5, "é"]})",
                        R"(update|11|-12.50|m|{"a": [1.5, "é"]})",
                        "vacate|2|NULL|s|NULL",
                        "update|12|NULL|m|NULL"};

TEST_CASE("A captured binlog gives its changes, in the order of their marks", "[binlog]") {
  Replay replay(GENERATE(kMysqlLog, kMariadbLog));
  REQUIRE(replay.read() == kChanges);
  for (size_t at = 1; at < kChanges.size(); ++at)
    CHECK(replay.changes[at - 1].change_id < replay.changes[at].change_id);
  CHECK(replay.batch.at_boundary);
  CHECK(replay.batch.reached > replay.changes.back().change_id.transaction);
  CHECK(LogPlace::from_token(replay.batch.token).offset() == replay.batch.reached);
}

TEST_CASE("Each kind of GTID event gives the time of the commit", "[binlog]") {
  Replay mysql(kMysqlLog);
  mysql.read();
  CHECK(commit_time(mysql.changes.front()) == "2026-12-25 07:15:06.971185+00:00");
  CHECK(commit_time(mysql.changes.back()) == "2026-12-25 07:15:06.972765+00:00");
  Replay mariadb(kMariadbLog);
  mariadb.read();
  CHECK(commit_time(mariadb.changes.front()) == "2023-11-14 22:13:20+00:00");
}

TEST_CASE("Reading resumes at any mark, inside a transaction too", "[binlog]") {
  Replay replay(GENERATE(kMysqlLog, kMariadbLog));
  replay.read();
  const std::vector<Change> all = replay.changes;
  for (auto last = all.begin(); last != all.end(); ++last) {
    replay.table.from.change_id = last->change_id.next();
    CHECK(replay.read() == Names(kChanges.begin() + (last - all.begin()) + 1, kChanges.end()));
  }
}

TEST_CASE("A transaction is not delivered before its commit", "[binlog]") {
  Replay replay(kMariadbLog);
  replay.events.pop_back();
  CHECK(replay.read() == Names(kChanges.begin(), kChanges.begin() + 2));
  CHECK(LogPlace::from_token(replay.batch.token).byte == 0x407E5);
}

TEST_CASE("A file that was begun anew under the same name is refused", "[binlog]") {
  Replay replay(GENERATE(kMysqlLog, kMariadbLog));
  LogPlace earlier = LogPlace::from_token(replay.table.from.token);
  --earlier.created;
  replay.table.from.token = earlier.token();
  CHECK_THROWS_WITH(replay.read(), Contains("the log was reset"));
}

TEST_CASE("A wrong checksum is an error that names the place", "[binlog]") {
  Replay replay(GENERATE(kMysqlLog, kMariadbLog));
  replay.events[4][kHeaderSize + 12] ^= 1;
  CHECK_THROWS_WITH(replay.read(), Contains("binlog.000001:") && Contains("checksum is wrong"));
}

TEST_CASE("Damage that a checksum misses is read or refused, and does no other harm", "[binlog]") {
  const CapturedLog log = GENERATE(kMysqlLog, kMariadbLog);
  const Replay sound(log);
  size_t refused = 0;
  for (size_t event = 2; event < sound.events.size(); ++event) {
    for (size_t at = 0; at < sound.events[event].size(); ++at) {
      for (const char flipped : {'\x01', '\xF0'}) {
        Replay replay(log);
        replay.events[event][at] ^= flipped;
        renew_checksum(replay.events[event]);
        try {
          replay.read();
        } catch (const Error&) {
          ++refused;
        }
      }
    }
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace rowlift::binlog
