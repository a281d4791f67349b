#include "connectors/iceberg/transform.h"

#include <algorithm>

#include "connectors/iceberg/types.h"
#include "connectors/iceberg/values.h"
#include "core/calendar.h"
#include "core/error.h"
#include "core/text.h"

namespace rowlift::iceberg {
namespace {

// MurmurHash3, the 32-bit form with a seed of zero.
uint32_t murmur3(std::string_view bytes) {
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  while (!bytes.empty()) {
    uint32_t word = 0;
    const size_t taken = bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
    bytes.remove_prefix(taken);
    hash ^= std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (taken == sizeof word) hash = std::rotl(hash, 13) * 5 + 0xE6546B64U;
  }
  hash ^= size;
  hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
  return hash ^ hash >> 16;
}

}  // namespace

std::optional<Transform> Transform::of(const std::string& name, const FieldType& source) {
  using enum Primitive;
  const auto is = [&](std::initializer_list<Primitive> choices) {
    return std::ranges::count(choices, source.primitive) > 0;
  };
  std::string_view word = name;
  const std::string_view width = cut_after(word, '[');
  Transform made;
  made.width_ = parse_integer(width.substr(0, width.find(']'))).value_or(0);
  made.source_ = source;
  const auto giving = [&](bool applies, Step step, const std::string& result) {
    made.step_ = step;
    made.result_ = parse_type(result);
    return applies ? std::optional(made) : std::nullopt;
  };
  if (is({unsupported, float32, float64})) return {};
  const bool has_day = is({date, timestamp, timestamp_tz});
  if (name == "identity") return giving(true, Step::identity, source.name);
  if (name == "void") return giving(true, Step::nothing, source.name);
  if (name == "year") return giving(has_day, Step::year, "int");
  if (name == "month") return giving(has_day, Step::month, "int");
  if (name == "day") return giving(has_day, Step::day, "date");
  if (name == "hour") return giving(is({timestamp, timestamp_tz}), Step::hour, "int");
  if (made.width_ < 1) return {};
  if (word == "bucket") return giving(!is({boolean}), Step::bucket, "int");
  return giving(word == "truncate" && is({int32, int64, decimal, string, binary}), Step::truncate,
                source.name);
}

std::optional<std::string> Transform::apply(const Column& column, size_t row) const {
  if (step_ == Step::nothing || column.is_null(row)) return {};
  const Value value = column.value(row, source_.is_number());
  switch (step_) {
    case Step::identity: return serialized(value, 1);
    case Step::bucket: return little_endian(bucket_of(value), 4);
    case Step::truncate:
      if (source_.primitive <= Primitive::decimal) return serialized(value, width_);
      return std::string(start_of(source_, value.bytes, static_cast<size_t>(width_)));
    default: return little_endian(period_of(value.number), 4);
  }
}

// A number is rounded down to a multiple of `rounded_to`.
std::string Transform::serialized(Value value, int64_t rounded_to) const {
  if (source_.primitive > Primitive::decimal) return std::string(value.bytes);
  Int128 number = source_.is_number() ? value.number : from_big_endian(value.bytes);
  if (rounded_to > 1) number -= (number % rounded_to + rounded_to) % rounded_to;
  switch (source_.primitive) {
    case Primitive::decimal: return big_endian(number);
    case Primitive::boolean: return little_endian(value.number, 1);
    case Primitive::int32:
    case Primitive::date: return little_endian(static_cast<int64_t>(number), 4);
    default: return little_endian(static_cast<int64_t>(number), 8);
  }
}

int64_t Transform::bucket_of(Value value) const {
  // Integers and dates hash as longs, so that widening a column moves no row.
  const uint32_t hash =
      murmur3(source_.primitive < Primitive::decimal ? little_endian(value.number, 8)
                                                     : serialized(value, 1));
  return (hash & 0x7FFF'FFFFU) % width_;
}

int64_t Transform::period_of(int64_t moment) const {
  if (step_ == Step::hour) return floor_divide(moment, kDay / 24);
  const int64_t days = source_.primitive == Primitive::date ? moment : floor_divide(moment, kDay);
  if (step_ == Step::day) return days;
  const CivilDate date = civil_from_days(days - kDaysFrom1970);
  const int64_t years = date.year - 1970;
  return step_ == Step::year ? years : years * 12 + date.month - 1;
}

Transform transform_of(const Table& table, const PartitionField& part) {
  const Field* source = table.field(part.source_id);
  if (source != nullptr) {
    if (const auto transform = Transform::of(part.transform, source->type)) return *transform;
  }
  throw Error(ErrorCode::unsupported_table,
              table.name.display() + " is partitioned by " + part.name + ", the " + part.transform +
                  " of a " + (source != nullptr ? source->type.name : "nested or dropped") +
                  " column, which rowlift cannot compute",
              "Drop that partition field, or choose another target.");
}

}  // namespace rowlift::iceberg
