#pragma once

#include "connectors/kafka/options.h"
#include "formats/json_reader.h"
#include "formats/member.h"
#include "formats/small_decimal.h"
#include "formats/values.h"

namespace rowlift::kafka {

// One column's value in the row that is being made. It lasts until the next read().
class Cell {
 public:
  Cell(MessageColumn column, const BrokerOptions& options);

  const MessageColumn& column() const { return column_; }

  // The column's field of `row`, if there are both. Fields mostly come in the order of the columns,
  // so `next` is tried first, and moves on.
  const Datum* field_of(const Datum* row, const Datum*& next) {
    if (!column_.path.empty()) return follow(column_.path, row);
    const Datum* field = member_.in(row, next);
    if (field != nullptr) next = field->past();
    return field;
  }

  // The field that an earlier file named, if `row` has no trace of the present one.
  const Datum* former_field_of(const Datum* row) const;

  // Takes a value of any form, or none. Throws Undecodable.
  void read(const Datum* datum) {
    guessed_unit_ = TimeUnit::unknown;
    is_null_ = datum == nullptr || datum->is_null();
    if (!is_null_ && !reads_quickly(*datum)) read_converted(*datum);
  }
  // Takes a whole raw message.
  void read_whole(std::optional<std::string_view> message);

  bool is_null() const { return is_null_; }
  TimeUnit guessed_unit() const { return guessed_unit_; }  // If it was a count with no unit.
  bool same_as(const Cell& other) const;
  void append_to(Column& column) const {
    if (is_null_) return column.add_null();
    if (is_fixed_width(kind_)) return column.add_number(value_.number);
    column.add_bytes(value_.bytes);
  }
  bool rounded() const { return scratch_.rounded || conversion_.rounded; }

 private:
  // Whether no schema says that the value stands for something else.
  static bool is_bare(const Datum& datum) {
    return datum.schema == nullptr || (datum.schema->meaning == Schema::Meaning::plain &&
                                       datum.schema->form != Schema::Form::bytes);
  }

  // The commonest values, as convert() would make them. Returns false for any other.
  bool reads_quickly(const Datum& datum) {
    if (kind_ == Kind::text) {
      value_.bytes = datum.text;
      return datum.form == Datum::Form::string && is_bare(datum);
    }
    if (kind_ == Kind::decimal) return reads_small_decimal(datum);
    if (!datum.is_whole && datum.form != Datum::Form::integer) return false;
    value_.number = datum.number;
    if (kind_ == Kind::integer) {
      return datum.number >= column_.type.min && datum.number <= column_.type.max && is_bare(datum);
    }
    if (kind_ != Kind::date || datum.number < -kFarthestDay || datum.number > kFarthestDay)
      return false;
    value_.number -= kEpochDays;
    return is_bare(datum) || counted_kind(datum.schema) == Kind::date;
  }

  const Datum* follow(const std::vector<std::string>& path, const Datum* row) const;
  bool reads_small_decimal(const Datum& datum);
  void read_converted(const Datum& datum);
  Value convert(const Datum& datum);
  Value as_json(const Datum& datum);
  Typed interpret_bare(const Datum& datum);
  Typed decimal_from_string(const Datum& datum);
  Typed moment_from_number(const Datum& datum);
  void check_json(std::string_view text);

  MessageColumn column_;
  Kind kind_;
  bool is_null_ = true;
  TimeUnit guessed_unit_ = TimeUnit::unknown;
  Value value_;
  Member member_;
  SmallDecimal small_decimal_;
  MessageFormat format_;
  DecimalEncoding decimals_;
  Scratch scratch_;
  Conversion conversion_;
  std::unique_ptr<JsonReader> json_;  // Made when it is first needed.
};

}  // namespace rowlift::kafka
