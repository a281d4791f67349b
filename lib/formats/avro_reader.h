#pragma once

#include <string_view>

#include "formats/schema.h"

namespace rowlift {

// Reads values in Avro's binary encoding. Apache's C library is not used for this, because it drops
// a schema's logical types and allocates whatever length a damaged message names.
class AvroReader {
 public:
  // The result lasts until the next call, and borrows from both arguments. Throws Undecodable
  // unless `bytes` are exactly one value of `schema`.
  const Datum& read(std::string_view bytes, const Schema& schema);

 private:
  void add(const Schema& schema, std::string_view name, int depth);
  void add_items(const Schema& container, int depth);
  Datum scalar(const Schema& schema);
  const Schema::Member& take_member(const Schema& schema);
  int64_t take_number();
  std::string_view take_bytes(uint64_t count);
  std::string_view take_string();
  template <typename Real>
  int64_t take_real();

  std::string_view rest_;
  size_t most_datums_ = 0;
  Datums datums_;
};

}  // namespace rowlift
