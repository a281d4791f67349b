#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "connector/table.h"

namespace rowlift {

// What feeds a target. It is stored with the position, so that a run notices what has changed
// since the last.
struct Origin {
  std::string pipeline;
  std::string source;  // Its kind and its table.
  std::string target_id;
  std::string write_mode;
  Names key;
  std::vector<std::pair<std::string, std::string>> columns;  // The source's, with their types.
  bool accepts_change = false;  // Of schema, once; `state adopt` sets it.

  void set_columns(const std::vector<ColumnInfo>& from);

  std::string encode() const;
  static Origin decode(std::string_view text);  // Throws state_unreadable.
};

}  // namespace rowlift
