#include "compare/row_hasher.h"

#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "core/error.h"

namespace rowlift {
namespace {

constexpr size_t kWireHeader = 2;

// Removes the next field from `row`, and returns it with its length.
std::string_view take_wire_field(std::string_view& row) {
  uint32_t length = 0;
  if (row.size() >= sizeof length) std::memcpy(&length, row.data(), sizeof length);
  const size_t size = sizeof length + std::max(0, static_cast<int32_t>(be32toh(length)));
  if (size > row.size()) {
    throw Error(ErrorCode::query_failed, "a server sent a malformed row",
                "Check that the URI's scheme matches the server.");
  }
  const std::string_view field(row.data(), size);
  row.remove_prefix(size);
  return field;
}

}  // namespace

RowHasher::RowHasher(const ComparedColumns& compared, std::vector<size_t> places)
    : places_(std::move(places)),
      key_(compared.key),
      image_((places_.size() + key_.size()) * ValueForm::kMostBytes) {
  for (size_t at = 0; at < places_.size(); ++at)
    forms_.emplace_back(compared.stored[at], compared.source[at], compared.equality);
  for (const size_t at : key_)
    key_forms_.emplace_back(compared.stored[at], compared.source[at], Equality::by_value);
}

void RowHasher::start(std::span<const Column* const> columns, const Column* wire) {
  columns_.clear();
  for (const size_t place : places_) columns_.push_back(columns[place]);
  wire_ = wire;
  compares_every_field_ = columns.size() == places_.size();
  fields_.clear();
}

template <typename Visit>
void RowHasher::for_wire_fields(size_t row, const Visit& visit) const {
  std::string_view rest = wire_->bytes(row).substr(kWireHeader);
  size_t next = 0;
  for (const size_t place : places_) {
    for (; next < place; ++next) take_wire_field(rest);
    visit(take_wire_field(rest));
    ++next;
  }
}

Hash RowHasher::hash_of_wire(size_t row) {
  if (compares_every_field_) return hash_of(wire_->bytes(row).substr(kWireHeader));
  // Fields that adjoin need no copy.
  std::string_view run;
  fields_.truncate(0);
  for_wire_fields(row, [&](std::string_view field) {
    if (run.data() + run.size() == field.data()) {
      run = {run.data(), run.size() + field.size()};
    } else {
      fields_.append(std::exchange(run, field));
    }
  });
  if (fields_.size() == 0) return hash_of(run);
  fields_.append(run);
  return hash_of(fields_.view());
}

Fingerprint RowHasher::fingerprint(size_t row) {
  char* const start = image_.data();
  Fingerprint result;
  if (wire_ != nullptr) {
    result.row = hash_of_wire(row);
  } else {
    char* out = start;
    for (size_t at = 0; at < forms_.size(); ++at) out = forms_[at].write(*columns_[at], row, out);
    result.row = hash_of({start, out});
  }
  char* out = start;
  for (size_t at = 0; at < key_.size(); ++at)
    out = key_forms_[at].write(*columns_[key_[at]], row, out);
  result.key = key_.empty() ? result.row : hash_of({start, out});
  return result;
}

bool RowHasher::has_null_key(size_t row) const {
  return std::ranges::any_of(key_, [&](size_t at) { return columns_[at]->is_null(row); });
}

void RowHasher::append_checks(size_t row, Buffer& out) {
  char* next = out.room(places_.size() * sizeof(uint16_t));
  const auto append = [&](std::string_view value) {
    const auto check = static_cast<uint16_t>(XXH3_64bits(value.data(), value.size()));
    std::memcpy(next, &check, sizeof check);
    next += sizeof check;
  };
  if (wire_ != nullptr) {
    for_wire_fields(row, append);
  } else {
    char* const start = image_.data();
    for (size_t at = 0; at < forms_.size(); ++at)
      append({start, forms_[at].write(*columns_[at], row, start)});
  }
  out.end_at(next);
}

}  // namespace rowlift
