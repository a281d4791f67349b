#include "formats/avro_reader.h"

#include <bit>
#include <cstring>

#include "core/text.h"

namespace rowlift {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are copied as they are");

// Nulls and empty records take no bytes, so a short message could claim any number of them.
constexpr size_t kMostEmptyDatums = 100'000;

[[noreturn]] void refuse_avro(const std::string& fault) {
  throw Undecodable("it does not match its Avro schema: " + fault);
}

}  // namespace

const Datum& AvroReader::read(std::string_view bytes, const Schema& schema) {
  rest_ = bytes;
  most_datums_ = 2 * bytes.size() + kMostEmptyDatums;
  datums_.clear();
  add(schema, {}, 0);
  if (!rest_.empty()) refuse_avro(std::to_string(rest_.size()) + " bytes are left over");
  return datums_.front();
}

void AvroReader::add(const Schema& schema, std::string_view name, int depth) {
  using enum Schema::Form;
  if (depth > kDeepestNesting) refuse_avro("it is nested too deeply");
  if (datums_.size() >= most_datums_) refuse_avro("it claims too many values");
  if (schema.form == choice) return add(*take_member(schema).schema, name, depth + 1);
  const size_t at = datums_.size();
  if (schema.form == record) {
    datums_.push_back({Datum::Form::object});
    for (const Schema::Member& field : schema.members) add(*field.schema, field.name, depth + 1);
  } else if (schema.form == array || schema.form == map) {
    datums_.push_back({schema.form == map ? Datum::Form::object : Datum::Form::array});
    add_items(schema, depth + 1);
  } else {
    datums_.push_back(scalar(schema));
  }
  Datum& datum = datums_[at];
  datum.span = static_cast<uint32_t>(datums_.size() - at);
  datum.name = name;
  datum.schema = &schema;
}

void AvroReader::add_items(const Schema& container, int depth) {
  while (const int64_t count = take_number()) {
    if (count < 0) take_number();  // The size of the block.
    const auto size = static_cast<uint64_t>(count);
    for (uint64_t left = count < 0 ? 0 - size : size; left > 0; --left) {
      const std::string_view key = container.form == Schema::Form::map ? take_string() : "";
      add(*container.members.front().schema, key, depth);
    }
  }
}

Datum AvroReader::scalar(const Schema& schema) {
  using Form = Datum::Form;
  switch (schema.form) {
    case Schema::Form::boolean: {
      const auto byte = static_cast<unsigned char>(take_bytes(1).front());
      if (byte > 1) refuse_avro("a boolean is neither 0 nor 1");
      return {.form = Form::boolean, .number = byte};
    }
    case Schema::Form::integer: return {.form = Form::integer, .number = take_number()};
    case Schema::Form::float32: return {.form = Form::real, .number = take_real<float>()};
    case Schema::Form::float64: return {.form = Form::real, .number = take_real<double>()};
    case Schema::Form::bytes:
      return {.form = Form::bytes, .text = take_bytes(static_cast<uint64_t>(take_number()))};
    case Schema::Form::fixed: return {.form = Form::bytes, .text = take_bytes(schema.size)};
    case Schema::Form::string: return {.form = Form::string, .text = take_string()};
    case Schema::Form::enumeration: return {.form = Form::string, .text = take_member(schema).name};
    default: return {};
  }
}

const Schema::Member& AvroReader::take_member(const Schema& schema) {
  const auto index = static_cast<uint64_t>(take_number());
  if (index >= schema.members.size()) refuse_avro("a union or an enum has no such branch");
  return schema.members[index];
}

int64_t AvroReader::take_number() {
  uint64_t zigzag = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(1).front());
    if (shift == 63 && byte > 1) refuse_avro("a number has more than 64 bits");
    zigzag |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
  }
}

std::string_view AvroReader::take_bytes(uint64_t count) {
  if (count > rest_.size()) refuse_avro("it ends too soon");
  const std::string_view taken(rest_.data(), count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view AvroReader::take_string() {
  const std::string_view text = take_bytes(static_cast<uint64_t>(take_number()));
  if (!is_utf8(text)) refuse_avro("a string is not UTF-8");
  return text;
}

template <typename Real>
int64_t AvroReader::take_real() {
  Real real = 0;
  std::memcpy(&real, take_bytes(sizeof real).data(), sizeof real);
  return std::bit_cast<int64_t>(static_cast<double>(real));
}

}  // namespace rowlift
