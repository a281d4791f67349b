#include "compare/document_hash.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/decimal.h"
#include "core/json_numbers.h"

namespace rowlift {
namespace {

class DocumentHasher final : public nlohmann::json_sax<nlohmann::json> {
 public:
  DocumentHasher(const Type& type, Equality equality)
      : keeps_spelling_(equality == Equality::as_stored),
        keeps_doubles_(type.json == JsonStorage::parsed_with_doubles),
        rounds_doubles_(type.precision.has_value()) {}

  Hash result() const { return open_.front().hash; }

  bool null() override { return add({kNull}); }
  bool boolean(bool value) override { return add({kBoolean, value ? 1U : 0U}); }
  bool number_integer(number_integer_t value) override { return add_whole(value); }
  bool number_unsigned(number_unsigned_t value) override { return add_whole(value); }
  bool number_float(number_float_t value, const string_t& text) override {
    if (keeps_spelling_) return add(hash_of({kDigits}, hash_of(text)));
    if (keeps_doubles_) return add_real(rounds_doubles_ ? storable_double(value) : value);
    digits_.clear();
    return append_decimal(text, digits_) && add_decimal(digits_.view());
  }
  bool string(string_t& value) override { return add(hash_of(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(kArray); }
  bool end_array() override { return close(); }
  bool start_object(size_t /*size*/) override { return open(kObject); }
  bool end_object() override { return close(); }
  bool key(string_t& name) override {
    open_.back().key = hash_of(name);
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

 private:
  // Keeps apart values of different sorts that would hash alike.
  enum Sort : uint64_t { kNull = 1, kBoolean, kReal, kDigits, kArray, kObject };

  struct Container {
    Sort sort = kArray;
    Hash hash{kArray};
    Hash key;
  };

  template <typename Whole>
  bool add_whole(Whole whole) {
    constexpr double kExactInDouble = 0x1p53;
    const auto real = static_cast<double>(whole);
    if (keeps_doubles_ && std::abs(real) < kExactInDouble) return add_real(real);
    return add_decimal(std::to_string(whole));
  }
  bool add_real(double real) { return add({kReal, std::bit_cast<uint64_t>(real + 0.0)}); }
  bool add_decimal(std::string_view decimal) {
    const DecimalParts parts(decimal);
    const Hash sign{kDigits, parts.negative && !parts.is_zero() ? 1U : 2U};
    const std::string_view fraction =
        parts.fraction.substr(0, parts.fraction.find_last_not_of('0') + 1);
    return add(hash_of(hash_of(sign, hash_of(parts.whole)), hash_of(fraction)));
  }
  bool add(const Hash& value) {
    Container& inner = open_.back();
    const Hash next = hash_of(inner.sort == kArray ? inner.hash : inner.key, value);
    inner.hash =
        inner.sort == kArray ? next : Hash{inner.hash.low + next.low, inner.hash.high + next.high};
    return true;
  }
  bool open(Sort sort) {
    open_.push_back({sort, {sort}});
    return true;
  }
  bool close() {
    const Hash hash = open_.back().hash;
    open_.pop_back();
    return add(hash);
  }

  bool keeps_spelling_;
  bool keeps_doubles_;
  bool rounds_doubles_;
  Buffer digits_;
  std::vector<Container> open_{1};
};

}  // namespace

Hash hash_of_document(std::string_view document, const Type& type, Equality equality) {
  DocumentHasher hasher(type, equality);
  return nlohmann::json::sax_parse(document, &hasher) ? hasher.result() : hash_of(document);
}

}  // namespace rowlift
