#include "verify/value_hasher.h"

#include <xxhash.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/arrays.h"
#include "core/calendar.h"
#include "core/decimal.h"
#include "core/json_numbers.h"
#include "core/text.h"

namespace rowlift {
namespace {

// Keeps apart values of different sorts that would hash alike.
enum Sort : uint64_t { kNull = 1, kWhole, kBytes, kNumber, kBoolean, kArray, kObject };

uint64_t hash_bytes(std::string_view bytes) {
  return chain_hash(kBytes, XXH3_64bits(bytes.data(), bytes.size()));
}

uint64_t hash_real(double real) {
  // Servers keep neither the sign of a zero nor the payload of a NaN reliably.
  return chain_hash(kNumber, std::isnan(real) ? 1 : std::bit_cast<uint64_t>(real + 0.0));
}

uint64_t hash_decimal(std::string_view decimal) {
  if (!is_finite_decimal(decimal)) return hash_bytes(decimal);
  const DecimalParts parts(decimal);
  const std::string_view fraction =
      parts.fraction.substr(0, parts.fraction.find_last_not_of('0') + 1);
  return chain_hash(hash_bytes(parts.whole) + (parts.negative && !parts.is_zero() ? 1 : 0),
                    hash_bytes(fraction));
}

// Leaves out white space, escapes, the order of keys and the spelling of numbers.
class DocumentHasher final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit DocumentHasher(const Type& type)
      : keeps_doubles_(type.json == JsonStorage::parsed_with_doubles),
        rounds_doubles_(type.precision.has_value()) {}

  uint64_t result() const { return open_.front().hash; }

  bool null() override { return add(kNull); }
  bool boolean(bool value) override { return add(chain_hash(kBoolean, value ? 1 : 0)); }
  bool number_integer(number_integer_t value) override { return add_whole(value); }
  bool number_unsigned(number_unsigned_t value) override { return add_whole(value); }
  bool number_float(number_float_t value, const string_t& text) override {
    if (keeps_doubles_) return add(hash_real(rounds_doubles_ ? storable_double(value) : value));
    digits_.clear();
    return append_decimal(text, digits_) && add(hash_decimal(digits_.view()));
  }
  bool string(string_t& value) override { return add(hash_bytes(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(kArray); }
  bool end_array() override { return close(); }
  bool start_object(size_t /*size*/) override { return open(kObject); }
  bool end_object() override { return close(); }
  bool key(string_t& name) override {
    open_.back().key = hash_bytes(name);
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

 private:
  struct Container {
    Sort sort = kArray;
    uint64_t hash = kArray;
    uint64_t key = 0;
  };

  template <typename Whole>
  bool add_whole(Whole whole) {
    constexpr double kExactInDouble = 0x1p53;
    const auto real = static_cast<double>(whole);
    if (keeps_doubles_ && std::abs(real) < kExactInDouble) return add(hash_real(real));
    return add(hash_decimal(std::to_string(whole)));
  }
  bool add(uint64_t hash) {
    Container& inner = open_.back();
    inner.hash = inner.sort == kArray ? chain_hash(inner.hash, hash)
                                      : inner.hash + chain_hash(inner.key, hash);
    return true;
  }
  bool open(Sort sort) {
    open_.push_back({sort, sort});
    return true;
  }
  bool close() {
    const uint64_t hash = open_.back().hash;
    open_.pop_back();
    return add(hash);
  }

  bool keeps_doubles_;
  bool rounds_doubles_;
  Buffer digits_;
  std::vector<Container> open_{1};
};

uint64_t hash_document(std::string_view document, const Type& type) {
  DocumentHasher hasher(type);
  return nlohmann::json::sax_parse(document, &hasher) ? hasher.result() : hash_bytes(document);
}

bool is_same_type(const Type& left, const Type& right) {
  return left.family == right.family && left.name == right.name && left.labels == right.labels &&
         left.json == right.json;
}

}  // namespace

ValueHasher::ValueHasher(Type type, const Type& loaded_from)
    : type_(std::move(type)),
      respelled_(!is_same_type(type_, loaded_from) ||
                 (type_.kind == Kind::json && type_.precision)) {}

void ValueHasher::hash(const Column& column, std::span<uint64_t> hashes) {
  const bool fixed_width = is_fixed_width(type_.kind);
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (column.is_null(row)) {
      hashes[row] = kNull;
    } else {
      hashes[row] = fixed_width ? of_number(column.number(row)) : of_bytes(column.bytes(row));
    }
  }
}

uint64_t ValueHasher::of_number(int64_t number) const {
  return is_float(type_.kind) ? hash_real(Value{number}.real())
                              : chain_hash(kWhole, static_cast<uint64_t>(number));
}

uint64_t ValueHasher::of_bytes(std::string_view bytes) {
  if (type_.kind == Kind::decimal) return hash_decimal(bytes);
  if (type_.kind != Kind::text) return respelled_ ? of_respelled(bytes) : hash_bytes(bytes);
  return hash_bytes(type_.fixed_length ? bytes.substr(0, bytes.find_last_not_of(' ') + 1) : bytes);
}

uint64_t ValueHasher::of_respelled(std::string_view bytes) {
  if (type_.kind == Kind::json && type_.json != JsonStorage::verbatim) {
    return hash_document(bytes, type_);
  }
  if (type_.kind == Kind::set) {
    uint64_t sum = 0;
    for (const std::string_view member : split(bytes, ',')) sum += hash_bytes(member);
    return sum;
  }
  if (type_.kind == Kind::interval) {
    if (const auto length = parse_time(bytes)) {
      const int64_t unit = time_unit(type_.scale.value_or(6));
      const int64_t size = (std::abs(length->micros) + unit / 2) / unit;
      return of_number(length->micros < 0 ? -size : size);
    }
  }
  if (type_.kind == Kind::array) {
    try {
      scratch_.truncate(0);
      append_json_array(bytes, type_, scratch_);
      const uint64_t hash = hash_document(scratch_.view(), Type{});
      scratch_.clear();
      return hash;
    } catch (const BadValue&) {
      return hash_bytes(bytes);  // JSON has no equal for it, as for one with its own bounds.
    }
  }
  return hash_bytes(bytes);
}

bool is_compared_as_text(const Type& from, const Type& to) {
  return to.kind >= Kind::interval && !is_same_type(from, to);
}

}  // namespace rowlift
