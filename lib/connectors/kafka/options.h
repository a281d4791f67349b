#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connector/change_source.h"
#include "formats/message_type.h"

namespace rowlift::kafka {

// One column of a topic, which has none of its own.
struct MessageColumn {
  std::string name;
  Type type;                      // As message_type() returned it.
  std::vector<std::string> path;  // Into the row; empty for the field of the column's name.
  bool required = false;
  TimeUnit unit = TimeUnit::unknown;
  std::vector<std::string> former_path;  // What an earlier file read it from, if that differs.

  std::vector<std::string> full_path() const { return path.empty() ? std::vector{name} : path; }
};

// What a decimal in a JSON string is, where no schema says.
enum class DecimalEncoding : uint8_t { unknown, base64, text };

// The column that holds the whole of a raw message.
inline constexpr std::string_view kPayloadColumn = "payload";

struct BrokerTls {
  std::string ca;  // All three are files, or empty.
  std::string certificate;
  std::string key;
  bool verifies = true;
};

struct BrokerSasl {
  std::string mechanism;  // In upper case.
  std::string user;
  std::string password;
};

// What a file says of Kafka, beyond its address.
struct BrokerOptions {
  std::string group;
  MessageFormat format = MessageFormat::debezium;
  DecimalEncoding decimals = DecimalEncoding::unknown;
  Endpoint registry;
  std::optional<BrokerTls> tls;
  std::optional<BrokerSasl> sasl;
  bool starts_at_end = false;
  bool skips_undecodable = false;
  bool applies_truncates = true;
  bool rounds_decimals = false;
};

inline const BrokerOptions& broker_of(const ChangeSourceOptions& options) {
  return std::any_cast<const BrokerOptions&>(options.own);
}

}  // namespace rowlift::kafka
