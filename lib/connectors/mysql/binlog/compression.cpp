#include "connectors/mysql/binlog/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <string>

#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/events.h"

namespace rowlift::binlog {
namespace {

// A stated size may be wrong, so neither format is given memory on its word alone.
constexpr size_t kZlibBestRatio = 1032;
constexpr size_t kZstdStepBytes = size_t{1} << 20;

// The low bits of the first byte give the size of the number that follows, the inflated size.
void append_inflated(std::string_view compressed, bool has_wrapper, Buffer& out) {
  ByteReader in(compressed);
  const size_t width = in.byte() & 7;
  if (width > 4) throw Malformed("its compression is unknown");
  const size_t size = in.big(width);
  if (size > in.rest().size() * kZlibBestRatio) throw Malformed("its stated size is impossible");
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(in.rest().data());
  stream.avail_in = static_cast<uInt>(in.rest().size());
  stream.next_out = reinterpret_cast<Bytef*>(out.room(size));
  stream.avail_out = static_cast<uInt>(size);
  if (inflateInit2(&stream, has_wrapper ? MAX_WBITS : -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.avail_out != 0) throw Malformed("zlib cannot expand it");
  out.advance(size);
}

}  // namespace

void append_inflated_event(std::string_view compressed, Buffer& out) {
  append_inflated(compressed, true, out);
}

std::string_view inflate_value(std::string_view stored, Buffer& room) {
  constexpr char kNoWrapper = 8;
  if (stored.empty()) return stored;
  if (stored[0] == 0) return stored.substr(1);  // Too short to be worth compressing.
  room.clear();
  append_inflated(stored, (stored[0] & kNoWrapper) == 0, room);
  return room.view();
}

PayloadReader::PayloadReader() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

void PayloadReader::open(std::string_view zstd) {
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
  input_ = zstd;
  is_open_ = true;
}

std::optional<std::string_view> PayloadReader::next() {
  if (!is_open_) return {};
  event_.clear();
  if (fill(kHeaderSize) && fill(event_size(event_.view()))) return event_.view();
  if (event_.size() > 0)
    throw Malformed("its compressed transaction ends in the middle of an event");
  is_open_ = false;
  return {};
}

bool PayloadReader::fill(size_t size) {
  while (event_.size() < size) {
    const size_t step = std::min(size - event_.size(), kZstdStepBytes);
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    ZSTD_outBuffer out{event_.room(step), step, 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0)
      throw Malformed(std::string("zstd cannot expand it: ") + ZSTD_getErrorName(status));
    if (in.pos == 0 && out.pos == 0) return false;
    input_.remove_prefix(in.pos);
    event_.advance(out.pos);
  }
  return true;
}

}  // namespace rowlift::binlog
