#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/kafka/field_history.h"

namespace rowlift::kafka {

// How far one target has read one topic: what a position's token holds.
struct Bookmark {
  struct Partition {
    int64_t next = 0;
    // The last message read, if any. Another at its offset shows that the topic was made anew.
    int64_t last_offset = -1;
    int64_t last_timestamp = 0;
    FieldHistory history;
  };

  std::string cluster;
  std::vector<Partition> partitions;  // Any later one starts at its first offset.

  // The stored form, which carries its version. decode() throws state_unreadable.
  std::string encode() const;
  static Bookmark decode(const std::string& token);
};

}  // namespace rowlift::kafka
