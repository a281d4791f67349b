#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compare/fingerprint.h"
#include "compare/value_form.h"

namespace rowlift {

// What takes part in a comparison. Both sides have the same.
struct ComparedColumns {
  std::vector<Type> stored;  // The destination's types, which both sides' values have by now.
  std::vector<Type> source;
  std::vector<size_t> key;  // Among those. With none, whole rows are compared as a multiset.
  Equality equality = Equality::by_value;
};

// Makes the fingerprints of one side's rows. For one thread.
class RowHasher {
 public:
  // `places` says where each compared column is in this side's rows, in ascending order.
  RowHasher(const ComparedColumns& compared, std::vector<size_t> places);

  // The rows that the others work on, until the next call. With `wire`, as Batch::wire, only the
  // key's columns need values.
  void start(std::span<const Column* const> columns, const Column* wire);

  Fingerprint fingerprint(size_t row);
  bool has_null_key(size_t row) const;
  // Two bytes for each compared column, which differ where its values do, as a rule.
  void append_checks(size_t row, Buffer& out);

 private:
  template <typename Visit>
  void for_wire_fields(size_t row, const Visit& visit) const;
  Hash hash_of_wire(size_t row);

  std::vector<size_t> places_;
  std::vector<size_t> key_;
  std::vector<ValueForm> forms_;
  std::vector<ValueForm> key_forms_;
  std::vector<const Column*> columns_;  // The compared ones.
  const Column* wire_ = nullptr;
  bool compares_every_field_ = false;
  std::vector<char> image_;
  Buffer fields_;
};

}  // namespace rowlift
