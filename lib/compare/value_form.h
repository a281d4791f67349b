#pragma once

#include <cstdint>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift {

// When two values count as equal.
enum class Equality {
  by_value,  // However they are spelled: 1.0 is 1.00.
  as_stored  // Only if storing one in place of the other would change nothing.
};

// Writes the values of a destination column so that equal ones have the same bytes.
class ValueForm {
 public:
  // `loaded_from` is the type that the column's values come from.
  ValueForm(Type type, const Type& loaded_from, Equality equality);

  // The most that write() writes. A long value stands there as its hash.
  static constexpr size_t kMostBytes = 66;

  // Returns the end. No value's bytes are the start of another's.
  char* write(const Column& column, size_t row, char* out) {
    if (column.is_null(row)) {
      *out = kNull;
      return out + 1;
    }
    if (form_ == Form::number) return write_number(column.number(row), out);
    if (form_ == Form::bytes) return write_bytes(column.bytes(row), out);
    return write_respelled(column, row, out);
  }

 private:
  enum class Form { number, bytes, real, decimal, padded, document, set, interval, array };
  // A first byte that is none of these is the length of what follows.
  static constexpr char kNull = 'N';
  static constexpr char kNumber = 'W';
  static constexpr char kHashed = 'H';
  static constexpr char kNegative = 'M';
  static constexpr size_t kLongest = kMostBytes - 2;

  static char* write_number(int64_t number, char* out) {
    *out = kNumber;
    std::memcpy(out + 1, &number, sizeof number);
    return out + 1 + sizeof number;
  }
  static char* write_bytes(std::string_view bytes, char* out) {
    if (bytes.size() > kLongest) return write_hashed(bytes, out);
    *out = static_cast<char>(bytes.size());
    return out + 1 + bytes.copy(out + 1, bytes.size());
  }
  static char* write_hashed(std::string_view bytes, char* out);
  static char* write_decimal(std::string_view decimal, char* out);
  char* write_respelled(const Column& column, size_t row, char* out);
  char* write_array(std::string_view array, char* out);

  Type type_;
  Equality equality_;
  Form form_;
  Buffer scratch_;
};

// Whether only the server knows which texts of `from` stand for one value of `to`.
bool is_compared_as_text(const Type& from, const Type& to);

// Whether the wire forms of the two are equal just when the values are.
bool is_compared_by_wire(const Type& from, const Type& to);

}  // namespace rowlift
