#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace rowlift::binlog {

// Bytes that break the binlog's format. The parser adds the place and turns it into an Error.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Walks borrowed bytes. Every read is checked against their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(size_t count) {
    if (count > rest_.size()) throw Malformed("it ends in the middle of a value");
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  void skip(size_t count) { bytes(count); }
  uint8_t byte() { return static_cast<uint8_t>(bytes(1)[0]); }

  // Integers of up to eight bytes.
  uint64_t little(size_t size) {
    const std::string_view taken = bytes(size);
    uint64_t number = 0;
    while (size > 0) number = number << 8 | static_cast<uint8_t>(taken[--size]);
    return number;
  }
  int64_t little_signed(size_t size) {
    const size_t unused = 64 - 8 * size;
    return static_cast<int64_t>(little(size) << unused) >> unused;
  }
  uint64_t big(size_t size) {
    uint64_t number = 0;
    for (const char part : bytes(size)) number = number << 8 | static_cast<uint8_t>(part);
    return number;
  }

  // The protocol's length-encoded integer.
  uint64_t packed() {
    const uint8_t first = byte();
    return first < 252 ? first : little(first == 252 ? 2 : first == 253 ? 3 : 8);
  }

 private:
  std::string_view rest_;
};

inline bool bit_is_set(std::string_view bitmap, size_t bit) {
  return (static_cast<uint8_t>(bitmap[bit / 8]) >> bit % 8 & 1) != 0;
}

}  // namespace rowlift::binlog
