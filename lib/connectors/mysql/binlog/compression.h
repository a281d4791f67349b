#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/buffer.h"

struct ZSTD_DCtx_s;

// Everything here throws Malformed.
namespace rowlift::binlog {

// The rows or the statement of an event written under MariaDB's log_bin_compress.
void append_inflated_event(std::string_view compressed, Buffer& out);

// A value of one of MariaDB's COMPRESSED columns. The result may live in `room`.
std::string_view inflate_value(std::string_view stored, Buffer& room);

// The events of one of MySQL's compressed transactions, expanded one at a time.
class PayloadReader {
 public:
  PayloadReader();

  // Borrows `zstd` until next() has returned nothing.
  void open(std::string_view zstd);
  // The view lasts until the next call.
  std::optional<std::string_view> next();

 private:
  // False if the payload ends first.
  bool fill(size_t size);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  bool is_open_ = false;
  std::string_view input_;
  Buffer event_;
};

}  // namespace rowlift::binlog
