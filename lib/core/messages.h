#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/endpoint.h"
#include "core/type.h"

namespace rowlift {

// What a number counts, where it stands for a moment or a time of day.
enum class TimeUnit : uint8_t { unknown, seconds, millis, micros, nanos };

// One column of a topic, which has none of its own.
struct MessageColumn {
  std::string name;
  Type type;                      // As message_type() returned it.
  std::vector<std::string> path;  // Into the row; empty for the field of the column's name.
  bool required = false;
  TimeUnit unit = TimeUnit::unknown;
};

// The type that a file calls `name`, in any letter case. Its own name is the usual spelling.
// "struct", "list" and "map" are JSON of that form.
std::optional<Type> message_type(std::string_view name);

enum class MessageFormat : uint8_t { debezium, raw, avro };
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
};

}  // namespace rowlift
