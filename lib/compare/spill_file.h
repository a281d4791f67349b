#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/buffer.h"

namespace rowlift {

// Bytes that go to a nameless file under TMPDIR once they outgrow a megabyte. Throws io_error.
class SpillFile {
 public:
  SpillFile() = default;
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  static uint64_t free_bytes();  // Under TMPDIR; none if it cannot be written.

  uint64_t size() const { return written_ + pending_.size(); }
  void append(std::string_view bytes);

  // For both, the range must lie within what one append() gave.
  void read(uint64_t offset, std::span<char> out) const;
  // The result lasts until the next call. Reading forwards is quick.
  std::string_view view(uint64_t offset, size_t size);

 private:
  void write(std::string_view bytes);

  int descriptor_ = -1;
  uint64_t written_ = 0;
  Buffer pending_;
  Buffer viewed_;
  uint64_t viewed_offset_ = 0;
};

}  // namespace rowlift
