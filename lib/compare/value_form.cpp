#include "compare/value_form.h"

#include <cmath>

#include "compare/document_hash.h"
#include "core/arrays.h"
#include "core/calendar.h"
#include "core/conversion.h"
#include "core/text.h"

namespace rowlift {
namespace {

bool is_same_type(const Type& left, const Type& right) {
  return left.family == right.family && left.name == right.name && left.labels == right.labels &&
         left.json == right.json;
}

// Servers keep neither the sign of a zero nor the payload of a NaN reliably.
int64_t plain_real(double real) { return std::isnan(real) ? 1 : Value::of_real(real + 0.0).number; }

Hash hash_of_set(std::string_view members) {
  Hash sum;
  for (const std::string_view member : split(members, ',')) {
    const Hash hash = hash_of(member);
    sum = {sum.low + hash.low, sum.high + hash.high};
  }
  return sum;
}

}  // namespace

ValueForm::ValueForm(Type type, const Type& loaded_from, Equality equality)
    : type_(std::move(type)),
      equality_(equality),
      form_(is_fixed_width(type_.kind) ? Form::number : Form::bytes) {
  const Kind kind = type_.kind;
  const bool by_value = equality == Equality::by_value;
  if (is_float(kind) && by_value) form_ = Form::real;
  if (kind == Kind::decimal && (by_value || type_.scale)) form_ = Form::decimal;
  if (kind == Kind::text && type_.fixed_length) form_ = Form::padded;
  // Otherwise the server prints a value as it was sent.
  if (is_same_type(type_, loaded_from) && !(kind == Kind::json && type_.precision)) return;
  if (kind == Kind::json && type_.json != JsonStorage::verbatim) form_ = Form::document;
  if (kind == Kind::set) form_ = Form::set;
  if (kind == Kind::interval && by_value) form_ = Form::interval;
  if (kind == Kind::array && by_value) form_ = Form::array;
}

char* ValueForm::write_hashed(std::string_view bytes, char* out) {
  *out = kHashed;
  return out + 1 + hash_of(bytes).bytes().copy(out + 1, sizeof(Hash));
}

// Without the zeros at either end.
char* ValueForm::write_decimal(std::string_view decimal, char* out) {
  const bool is_negative = decimal.starts_with('-');
  if (is_negative || decimal.starts_with('+')) decimal.remove_prefix(1);
  while (decimal.starts_with('0')) decimal.remove_prefix(1);
  size_t end = decimal.size();
  while (end > 0 && decimal[end - 1] == '0') --end;
  size_t point = end;
  while (point > 0 && decimal[point - 1] != '.') --point;
  if (point > 0) decimal = decimal.substr(0, point == end ? end - 1 : end);
  if (is_negative && !decimal.empty()) *out++ = kNegative;
  return write_bytes(decimal, out);
}

char* ValueForm::write_respelled(const Column& column, size_t row, char* out) {
  if (form_ == Form::real) return write_number(plain_real(Value{column.number(row)}.real()), out);
  const std::string_view bytes = column.bytes(row);
  switch (form_) {
    case Form::decimal: return write_decimal(bytes, out);
    case Form::padded: return write_bytes(bytes.substr(0, bytes.find_last_not_of(' ') + 1), out);
    case Form::document:
      return write_hashed(hash_of_document(bytes, type_, equality_).bytes(), out);
    case Form::set: return write_hashed(hash_of_set(bytes).bytes(), out);
    case Form::array: return write_array(bytes, out);
    default: break;
  }
  const auto length = parse_time(bytes);
  if (!length) return write_bytes(bytes, out);
  const int64_t unit = time_unit(type_.scale.value_or(6));
  const int64_t size = (std::abs(length->micros) + unit / 2) / unit;
  return write_number(length->micros < 0 ? -size : size, out);
}

char* ValueForm::write_array(std::string_view array, char* out) {
  try {
    scratch_.truncate(0);
    append_json_array(array, type_, scratch_);
    const Hash hash = hash_of_document(scratch_.view(), Type{}, equality_);
    scratch_.clear();
    return write_hashed(hash.bytes(), out);
  } catch (const BadValue&) {
    return write_bytes(array, out);  // JSON has no equal for it, as for one with its own bounds.
  }
}

bool is_compared_as_text(const Type& from, const Type& to) {
  return to.kind >= Kind::interval && !is_same_type(from, to);
}

bool is_compared_by_wire(const Type& from, const Type& to) {
  if (!shares_wire(from, to) || !is_same_type(from, to) || is_opaque(to.kind)) return false;
  if (to.kind == Kind::text) return !to.fixed_length || to.max_length != Type::kUnlimited;
  return to.kind == Kind::decimal ? to.scale && to.precision : !is_float(to.kind);
}

}  // namespace rowlift
