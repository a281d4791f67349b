#pragma once

#include <cstdint>
#include <span>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift {

// The hash of `earlier` followed by `next`. Hashes here never outlive the process.
constexpr uint64_t chain_hash(uint64_t earlier, uint64_t next) {
  uint64_t hash = std::rotl(earlier, 23) * 0x9E3779B97F4A7C15 + next;
  hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
  return hash ^ hash >> 31;
}

// Hashes values of a destination column so that equal ones agree, however they are spelled.
class ValueHasher {
 public:
  // `loaded_from` is the type that the column's values come from.
  ValueHasher(Type type, const Type& loaded_from);

  // One hash for each row.
  void hash(const Column& column, std::span<uint64_t> hashes);

 private:
  uint64_t of_number(int64_t number) const;
  uint64_t of_bytes(std::string_view bytes);
  uint64_t of_respelled(std::string_view bytes);

  Type type_;
  bool respelled_;  // The server may print a value otherwise than it was sent.
  Buffer scratch_;
};

// Whether only the server knows which texts of `from` stand for one value of `to`.
bool is_compared_as_text(const Type& from, const Type& to);

}  // namespace rowlift
