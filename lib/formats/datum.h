#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/words.h"

namespace rowlift {

struct Schema;

// A message that makes no row. The reason is a sentence about it: "it is not JSON".
struct Undecodable : std::exception {
  explicit Undecodable(std::string why, std::string where = "")
      : reason(std::move(why)), column(std::move(where)) {}
  const char* what() const noexcept override { return reason.c_str(); }

  std::string reason;
  std::string column;  // Empty if the fault is not one column's.
};

inline constexpr int kDeepestNesting = 200;

// One value of a message, in JSON or in Avro. A message's values lie in one array, each followed by
// its members, and borrow their text from the reader that made them.
struct Datum {
  enum class Form : uint8_t {
    null,
    boolean,  // `number` is 0 or 1.
    integer,  // `number`
    real,     // `number` has the bits of a double.
    numeral,  // `text` is a JSON number, with every digit.
    string,   // `text` is UTF-8.
    bytes,    // `text`
    object,   // In JSON, `number` is where it starts in the document.
    array,
  };

  Form form = Form::null;
  bool is_whole = false;  // A numeral of 18 digits at most, and no more: `number` has it too.
  uint32_t span = 1;      // How many values it takes up, with itself.
  std::string_view name;  // Of an object's member.
  std::string_view text;
  int64_t number = 0;
  const Schema* schema = nullptr;  // If the message has one.
  uint64_t layout =
      0;  // Unless it is zero, objects that share it have their members in like places.

  bool is_null() const { return form == Form::null; }
  bool is_object() const { return form == Form::object; }

  // To walk the members: for (at = first(); at != past(); at = at->past()).
  const Datum* first() const { return this + 1; }
  const Datum* past() const { return this + span; }

  const Datum* find(std::string_view member) const {
    if (!is_object()) return nullptr;
    for (const Datum* at = first(); at != past(); at = at->past()) {
      if (same_bytes(at->name, member)) return at;
    }
    return nullptr;
  }
  // Empty unless the member is a string or a numeral.
  std::string_view text_at(std::string_view member) const {
    const Datum* found = find(member);
    return found != nullptr ? found->text : std::string_view();
  }
};

using Datums = std::vector<Datum>;

}  // namespace rowlift
