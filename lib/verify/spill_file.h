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

  uint64_t size() const { return written_ + pending_.size(); }
  void append(std::string_view bytes);
  // The range must lie within what one append() gave.
  void read(uint64_t offset, std::span<char> out) const;

 private:
  void write(std::string_view bytes);

  int descriptor_ = -1;
  uint64_t written_ = 0;
  Buffer pending_;
};

}  // namespace rowlift
