#pragma once

#include "kafka/json_reader.h"
#include "kafka/values.h"

namespace rowlift::kafka {

// One column's value in the row that is being made. It lasts until the next read().
class Cell {
 public:
  Cell(MessageColumn column, const BrokerOptions& options);

  const MessageColumn& column() const { return column_; }

  // Takes a value of any form, or none. Throws Undecodable.
  void read(const Datum* datum);
  // Takes a whole raw message.
  void read_whole(std::optional<std::string_view> message);

  bool is_null() const { return is_null_; }
  std::string_view bytes() const { return is_null_ ? std::string_view() : value_.bytes; }
  bool same_as(const Cell& other) const;
  void append_to(Column& column) const;
  bool rounded() const { return scratch_.rounded || conversion_.rounded; }

 private:
  Value convert(const Datum& datum);
  Value as_json(const Datum& datum);
  Typed interpret_bare(const Datum& datum);
  Typed decimal_from_string(const Datum& datum);
  Typed moment_from_number(const Datum& datum);
  void check_json(std::string_view text);

  MessageColumn column_;
  MessageFormat format_;
  DecimalEncoding decimals_;
  Scratch scratch_;
  Conversion conversion_;
  std::unique_ptr<JsonReader> json_;  // Made when it is first needed.
  bool is_null_ = true;
  Value value_;
};

}  // namespace rowlift::kafka
