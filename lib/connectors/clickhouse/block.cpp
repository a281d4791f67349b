#include "connectors/clickhouse/block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "connectors/clickhouse/types.h"
#include "core/calendar.h"
#include "core/decimal.h"
#include "core/error.h"
#include "core/value_text.h"

namespace rowlift::clickhouse {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

constexpr size_t kLongestLength = 10;
constexpr int64_t kMicrosTo2000 = kDaysTo2000 * kDay;

char* write_length(size_t length, char* out) {
  for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>(length | 0x80);
  *out++ = static_cast<char>(length);
  return out;
}

void append_length(size_t length, Buffer& out) {
  out.end_at(write_length(length, out.room(kLongestLength)));
}

void append_string(std::string_view bytes, Buffer& out) {
  append_length(bytes.size(), out);
  out.append(bytes);
}

// A two's complement number of 64-bit limbs, the lowest first.
template <size_t kLimbs>
std::array<uint64_t, kLimbs> scaled(std::string_view decimal, size_t scale) {
  std::array<uint64_t, kLimbs> limbs{};
  const auto push = [&](char digit) {
    auto carry = static_cast<__uint128_t>(digit - '0');
    for (uint64_t& limb : limbs) {
      carry += static_cast<__uint128_t>(limb) * 10;
      limb = static_cast<uint64_t>(carry);
      carry >>= 64;
    }
  };
  const DecimalParts parts(decimal);
  for (const char digit : parts.whole) push(digit);
  for (size_t at = 0; at < scale; ++at) push(at < parts.fraction.size() ? parts.fraction[at] : '0');
  if (!parts.negative) return limbs;
  bool carry = true;
  for (uint64_t& limb : limbs) {
    limb = ~limb + (carry ? 1 : 0);
    carry = carry && limb == 0;
  }
  return limbs;
}

// Some rows of one column, and where their encoding goes.
class Encoder {
 public:
  Encoder(const Column& column, size_t begin, size_t end, Buffer& out)
      : column_(column), begin_(begin), end_(end), out_(out) {}

  void encode(const Type& type) {
    switch (encoding_of(type)) {
      case Encoding::integer: return integers(type.modifier, 0);
      case Encoding::days: return integers(type.modifier, kDaysTo2000);
      case Encoding::float64: return integers(8, 0);
      case Encoding::float32:
        return each([&](size_t row) { return static_cast<float>(Value{number(row)}.real()); });
      case Encoding::seconds:
        return each([&](size_t row) { return static_cast<uint32_t>(micros(row) / kSecond); });
      case Encoding::ticks: return ticks(type.modifier);
      case Encoding::big_unsigned: return big_unsigned();
      case Encoding::decimal: return decimals(type.modifier, static_cast<size_t>(*type.scale));
      case Encoding::uuid: return uuids();
      case Encoding::string: return strings();
      case Encoding::unsupported: break;
    }
    throw Error(ErrorCode::internal_error, "No encoding for the ClickHouse type " + type.name + ".",
                "Please report this.");
  }

 private:
  int64_t number(size_t row) const { return column_.number(row); }
  int64_t micros(size_t row) const { return number(row) + kMicrosTo2000; }

  template <typename Make>
  void each(Make make) {
    using Cell = decltype(make(begin_));
    char* to = out_.room((end_ - begin_) * sizeof(Cell));
    for (size_t row = begin_; row < end_; ++row, to += sizeof(Cell)) {
      const Cell cell = column_.is_null(row) ? Cell{} : make(row);
      std::memcpy(to, &cell, sizeof(Cell));
    }
    out_.end_at(to);
  }

  template <typename Cell>
  void integers(int64_t shift) {
    each([&](size_t row) { return static_cast<Cell>(number(row) + shift); });
  }

  void integers(int bytes, int64_t shift) {
    if (bytes == 1) return integers<uint8_t>(shift);
    if (bytes == 2) return integers<uint16_t>(shift);
    if (bytes == 4) return integers<uint32_t>(shift);
    integers<uint64_t>(shift);
  }

  void ticks(int digits) {
    if (digits == 6) return integers(8, kMicrosTo2000);
    const int64_t divisor = time_unit(digits);
    const int64_t factor = time_unit(12 - digits);
    each([&](size_t row) { return micros(row) / divisor * factor; });
  }

  void big_unsigned() {
    each([&](size_t row) {
      const std::string_view digits = column_.bytes(row);
      uint64_t parsed = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), parsed);
      return parsed;
    });
  }

  void decimals(int bytes, size_t scale) {
    const auto text = [&](size_t row) { return column_.bytes(row); };
    if (bytes == 32) return each([&](size_t row) { return scaled<4>(text(row), scale); });
    if (bytes == 16) return each([&](size_t row) { return scaled<2>(text(row), scale); });
    if (bytes == 8) return each([&](size_t row) { return scaled<1>(text(row), scale); });
    each([&](size_t row) { return static_cast<uint32_t>(scaled<1>(text(row), scale)[0]); });
  }

  // Each half is a little-endian number.
  void uuids() {
    Buffer bytes;
    each([&](size_t row) {
      bytes.clear();
      append_uuid_bytes(column_.bytes(row), bytes);
      std::array<char, 16> cell{};
      bytes.view().copy(cell.data(), cell.size());
      std::reverse(cell.begin(), cell.begin() + 8);
      std::reverse(cell.begin() + 8, cell.end());
      return cell;
    });
  }

  void strings() {
    char* to = out_.room(column_.all_bytes().size() + (end_ - begin_) * kLongestLength);
    for (size_t row = begin_; row < end_; ++row) {
      const std::string_view bytes = column_.is_null(row) ? "" : column_.bytes(row);
      to = write_length(bytes.size(), to);
      to += bytes.copy(to, bytes.size());
    }
    out_.end_at(to);
  }

  const Column& column_;
  size_t begin_;
  size_t end_;
  Buffer& out_;
};

}  // namespace

Block::Field::Field(ColumnInfo info) : column(std::move(info)) {
  append_string(column.name, heading);
  append_string(spelled_type(column), heading);
}

void Block::Field::append(const Column& source, size_t begin, size_t end) {
  if (column.nullable) {
    char* to = nulls.room(end - begin);
    for (size_t row = begin; row < end; ++row) *to++ = source.is_null(row) ? 1 : 0;
    nulls.end_at(to);
  }
  Encoder(source, begin, end, values).encode(column.type);
}

Block::Block(const std::vector<ColumnInfo>& columns, std::optional<VersionColumns> version) {
  for (const ColumnInfo& column : columns) fields_.emplace_back(column);
  if (!version) return;
  version_.emplace_back(parse_column(version->sequence, "UInt128", {}));
  version_.emplace_back(parse_column(version->deleted, "UInt8", {}));
}

void Block::append(const RowSet& rows, size_t begin, size_t end) {
  rows_ += end - begin;
  bytes_ = 0;
  for (size_t at = 0; at < fields_.size(); ++at) {
    fields_[at].append(*rows.columns[at], begin, end);
    bytes_ += fields_[at].nulls.size() + fields_[at].values.size();
  }
  if (version_.empty()) return;
  Buffer& sequences = version_[0].values;
  Buffer& deletions = version_[1].values;
  for (size_t row = begin; row < end; ++row) {
    const std::array<uint64_t, 2> halves = {rows.change_ids[row].step,
                                            rows.change_ids[row].transaction};
    sequences.append({reinterpret_cast<const char*>(halves.data()), sizeof(halves)});
    deletions.append(rows.deleted[row] != 0 ? '\1' : '\0');
  }
  bytes_ += sequences.size() + deletions.size();
}

void Block::add_column(const ColumnInfo& column) {
  Column nulls;
  while (nulls.size() < rows_) nulls.add_null();
  fields_.emplace_back(column).append(nulls, 0, rows_);
}

void Block::clear() {
  empty([](Buffer& buffer) { buffer.clear(); });
}

void Block::reuse() {
  empty([](Buffer& buffer) { buffer.truncate(0); });
}

void Block::empty(void (*empty_buffer)(Buffer&)) {
  for (auto* fields : {&fields_, &version_}) {
    for (Field& field : *fields) {
      empty_buffer(field.nulls);
      empty_buffer(field.values);
    }
  }
  rows_ = bytes_ = 0;
}

Names Block::column_names() const {
  Names names;
  for (const auto* fields : {&fields_, &version_}) {
    for (const Field& field : *fields) names.push_back(field.column.name);
  }
  return names;
}

std::vector<std::string_view> Block::pieces() {
  heading_.clear();
  append_length(fields_.size() + version_.size(), heading_);
  append_length(rows_, heading_);
  std::vector<std::string_view> pieces = {heading_.view()};
  for (const auto* fields : {&fields_, &version_}) {
    for (const Field& field : *fields) {
      pieces.insert(pieces.end(), {field.heading.view(), field.nulls.view(), field.values.view()});
    }
  }
  return pieces;
}

}  // namespace rowlift::clickhouse
