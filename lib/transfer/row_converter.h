#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connector/table.h"
#include "core/converter.h"

namespace rowlift {

// A value that cannot be stored.
struct RowFault {
  size_t row = 0;
  size_t column = 0;
  std::string reason;
};

// Converts a batch's columns to the destination's types, and checks them. For one thread.
class RowConverter {
 public:
  struct Rule {
    ColumnInfo to;
    std::optional<Converter> converter;  // Nothing if no source fills the column.
    bool refuses_null = false;
    bool is_stored = true;  // A value that is only compared is no reason to lose its row.
  };

  // `zone` names that of zoneless times.
  RowConverter(std::vector<Rule> rules, std::string zone)
      : rules_(std::move(rules)), zone_(std::move(zone)) {}

  // Points each of `columns` at its converted values, which last until the next call. A value that
  // cannot convert is NULL there. The faults come in the order of their rows.
  std::vector<RowFault> convert(std::vector<const Column*>& columns);

  Names warnings() const;  // Of what it has had to round or guess so far.

 private:
  std::vector<Rule> rules_;
  std::string zone_;
};

std::string rounding_warning(const ColumnInfo& column);

}  // namespace rowlift
