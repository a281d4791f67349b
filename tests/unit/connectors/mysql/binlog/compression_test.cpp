#include "connectors/mysql/binlog/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <catch2/catch.hpp>

#include "connectors/mysql/binlog/byte_reader.h"

namespace rowlift::binlog {
namespace {

// Zeros compress best, and this many take several steps to expand.
constexpr uint32_t kZeros = 20'000'000;

std::string zeros_in_zlib(uint32_t stated_size) {
  const std::vector<Bytef> zeros(kZeros);
  uLongf size = compressBound(kZeros);
  std::string packed(size, '\0');
  REQUIRE(compress2(reinterpret_cast<Bytef*>(packed.data()), &size, zeros.data(), kZeros, 9) ==
          Z_OK);
  std::string value = "\x84";
  for (int shift = 24; shift >= 0; shift -= 8) value += static_cast<char>(stated_size >> shift);
  return value + packed.substr(0, size);
}

std::string event_in_zstd(uint32_t stated_size) {
  constexpr size_t kSizeOffset = 9;
  std::string event(kZeros, '\0');
  std::memcpy(event.data() + kSizeOffset, &stated_size, sizeof stated_size);
  std::string packed(ZSTD_compressBound(kZeros), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), event.data(), kZeros, 1));
  return packed;
}

TEST_CASE("A value expands at zlib's best ratio, and may not claim more", "[binlog]") {
  Buffer room;
  CHECK(inflate_value(zeros_in_zlib(kZeros), room).size() == kZeros);
  CHECK_THROWS_WITH(inflate_value(zeros_in_zlib(0xFF000000), room), Catch::Contains("stated size"));
}

TEST_CASE("A compressed event is as long as its bytes allow, whatever it claims", "[binlog]") {
  PayloadReader reader;
  const std::string sound = event_in_zstd(kZeros);
  reader.open(sound);
  CHECK(reader.next().value().size() == kZeros);
  CHECK_FALSE(reader.next().has_value());

  const std::string overstated = event_in_zstd(0xFF000000);
  reader.open(overstated);
  CHECK_THROWS_AS(reader.next(), Malformed);
}

}  // namespace
}  // namespace rowlift::binlog
