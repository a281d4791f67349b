#include <zlib.h>

#include <array>

#include "captured_logs.h"
#include "connectors/mysql/binlog/change_reader.h"
#include "connectors/mysql/binlog/json_text.h"
#include "targets.h"

namespace rowlift::fuzz {
namespace {

using binlog::ByteReader;

constexpr size_t kChecksumSize = 4;
const std::array kLogs = {&binlog::kMysqlLog, &binlog::kMariadbLog};

// Outside the change reader, bytes are refused with Malformed.
template <void (*parse)(std::string_view)>
void refusing_malformed(std::string_view input) {
  try {
    parse(input);
  } catch (const binlog::Malformed& cause) {
    throw Error(ErrorCode::query_failed, cause.what(), "");
  }
}

// A fuzzer would hardly ever hit upon an event's size and checksum.
std::string sealed_event(std::string_view unsealed) {
  constexpr size_t kSizeOffset = 9;
  std::string event(unsealed);
  event.resize(std::max(event.size(), binlog::kHeaderSize));
  const auto size = static_cast<uint32_t>(event.size() + kChecksumSize);
  std::memcpy(event.data() + kSizeOffset, &size, sizeof size);
  const auto sum =
      static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), event.size()));
  return event.append(reinterpret_cast<const char*>(&sum), kChecksumSize);
}

// The input chooses a captured table, and goes on with events, each after two bytes of length.
void parse_events(std::string_view input) {
  const binlog::CapturedLog& log = *kLogs.at(take_choice(input, kLogs.size()));
  ByteReader events(input);
  std::string event;
  const binlog::Fetch fetch = [&](std::chrono::milliseconds) -> std::optional<std::string_view> {
    if (events.at_end()) return {};
    const size_t size = events.little(2);
    return event = sealed_event(events.bytes(std::min(size, events.rest().size())));
  };
  const FollowedTable table{{{std::string(log.database), "items"}, {"id"}},
                            {{binlog::LogPlace::from_token(log.token).offset(), 0},
                             std::string(log.token),
                             std::string(log.definition)}};
  binlog::ChangeReader reader(
      fetch, {table},
      {.character = [](const std::string&, std::string_view) { return "?"; },
       .charset = [](uint16_t number) { return number % 2 == 0 ? "sjis" : "utf8mb4"; },
       .hidden_columns = [](const TableName&) { return 1; },
       .schema_at =
           [&](auto&&...) { return binlog::TableSchema::from_definition(log.definition); }});
  ChangeBatch batch;
  do {
    reader.next(batch, {});
  } while (!events.at_end() || batch.tables[0].rows.rows > 0);
}

std::vector<std::string> captured_events() {
  std::vector<std::string> seeds;
  for (const binlog::CapturedLog* log : kLogs) {
    std::string seed(1, static_cast<char>(seeds.size()));
    for (const std::string_view hex : log->events) {
      const std::string event = bytes_of_hex(hex.substr(0, hex.size() - 2 * kChecksumSize));
      seed += std::string{static_cast<char>(event.size()), static_cast<char>(event.size() >> 8)};
      seed += event;
    }
    seeds.push_back(seed);
  }
  return seeds;
}

std::vector<binlog::ColumnSchema> every_sort_of_column() {
  std::vector<binlog::ColumnSchema> columns;
  for (const char* type : {"int",
                           "tinyint unsigned",
                           "smallint",
                           "mediumint",
                           "bigint unsigned",
                           "year",
                           "float",
                           "double",
                           "decimal(30,10)",
                           "bit(12)",
                           "date",
                           "time(3)",
                           "datetime(6)",
                           "timestamp(2)",
                           "binary(4)",
                           "blob",
                           "geometry",
                           "uuid",
                           "inet4",
                           "inet6"}) {
    columns.push_back({"c", type});
  }
  for (const char* collation :
       {"utf8mb4_bin", "latin1_bin", "ujis_bin", "gb18030_bin", "utf16_bin", "utf32_bin"}) {
    columns.push_back({"c", "varchar(20)", collation});
  }
  columns.push_back({"c", "enum('a','b')", "utf8mb4_bin", Kind::enumeration, {"a", "b"}});
  columns.push_back({"c", "set('a','b')", "utf8mb4_bin", Kind::set, {"a", "b"}});
  columns.push_back({"c", "json", "", Kind::json});
  return columns;
}

// The input chooses a column, and goes on with a table map's definition of it and row images.
void parse_row_images(std::string_view input) {
  static const std::vector<binlog::ColumnSchema> columns = every_sort_of_column();
  const binlog::TableSchema table_schema{{columns[take_choice(input, columns.size())]}};
  const SourceTable table = table_schema.table({"shop", "items"}, {});
  ByteReader bytes(input);
  const auto stored = binlog::parse_columns(bytes.bytes(bytes.byte()));
  if (stored.empty() || !binlog::is_stored_as(table.columns[0], stored[0])) return;
  binlog::Transcoders transcoders([](const std::string&, std::string_view) { return "?"; });
  binlog::RowDecoder decoder(table, table_schema, stored, transcoders);
  Batch batch;
  batch.reset(1);
  for (binlog::Image image; !bytes.at_end();) {
    decoder.split(bytes, image);
    decoder.append(image, batch);
  }
}

std::vector<std::string> row_images() {
  return {bytes_of_hex("00"
                       "0401030001"
                       "0007000000"),
          bytes_of_hex("0c"
                       "050112010601"
                       "0099b2bb7efb000001")};
}

void parse_binary_json(std::string_view input) {
  Buffer text;
  binlog::append_json_text(input, text);
}

// {"a": [1.5, "é"]}
std::vector<std::string> binary_documents() {
  return {bytes_of_hex("00010021000b000100020c0061020015000b0a000c1200000000000000f83f02c3a9")};
}

}  // namespace

std::vector<Target> binlog_targets() {
  return {{"binlog_events", refusing_malformed<parse_events>, captured_events},
          {"binlog_rows", refusing_malformed<parse_row_images>, row_images},
          {"binary_json", refusing_malformed<parse_binary_json>, binary_documents}};
}

}  // namespace rowlift::fuzz
