#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The messages of logical replication, protocol version 1, on bytes alone. Each function takes a
// message less its first byte, and throws if it is malformed. Views point into the message.
namespace rowlift::postgres::pgoutput {

struct Begin {
  uint64_t commit_lsn = 0;
  int64_t committed_at = 0;
  uint32_t xid = 0;
};

struct Attribute {
  std::string name;
  uint32_t type = 0;
  int modifier = -1;
  bool identifies = false;  // It is part of the replica identity.
};

struct Relation {
  uint32_t id = 0;
  bool full_identity = false;
  std::vector<Attribute> attributes;
};

struct Field {
  enum class State : uint8_t { null, unchanged, text };  // `unchanged` is stored out of line.
  State state = State::null;
  std::string_view text;

  bool operator==(const Field&) const = default;
};
using Tuple = std::vector<Field>;

// An insert, an update or a delete.
struct RowChange {
  uint32_t relation = 0;
  bool has_before = false;
  bool before_is_whole = false;
  Tuple before;
  Tuple after;
};

Begin parse_begin(std::string_view message);
uint64_t parse_commit(std::string_view message);  // Where the commit's record ends.
Relation parse_relation(std::string_view message);
void parse_row_change(std::string_view message, RowChange& change);
std::vector<uint32_t> parse_truncate(std::string_view message);

// A log position as the server spells it: 16/B374D848.
std::string lsn_text(uint64_t lsn);
uint64_t parse_lsn(std::string_view text);

}  // namespace rowlift::postgres::pgoutput
