#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowlift {

// Orders a source's transactions as they committed. Never zero, and the same on every reading.
//
// A topic has no such order: its partitions interleave differently at each reading. There an offset
// counts batches, marks only rise and never repeat among committed changes, and a position is its
// token: it cannot be moved forward by its mark alone.
using Offset = uint64_t;

// Names one change. `step` rises within a transaction, not always by one. It is the same on every
// reading, whichever tables are followed: a row's distance into the log serves.
struct Mark {
  Offset transaction = 0;
  uint64_t step = 0;

  auto operator<=>(const Mark&) const = default;
  Mark next() const { return {transaction, step + 1}; }
};

// How far one target has come: it holds every change below `mark`, and no other.
struct Position {
  Mark mark;
  // Both are the source's own, UTF-8 without NUL. The token says where to start reading: between
  // two transactions, at or before `mark`. The definition is the table's at that point. So a
  // position stays valid when its mark alone is moved forward.
  std::string token;
  std::string definition;

  bool operator==(const Position&) const = default;
};

// What a sink keeps for each target.
struct TargetState {
  Position position;
  std::string origin;  // The runner's record of what feeds the target. UTF-8 without NUL.

  bool operator==(const TargetState&) const = default;
};

// Text of a fixed width that sorts as marks do.
inline constexpr size_t kMarkTextSize = 33;
void write_mark(Mark mark, char* out);
std::string text_of(Mark mark);

// The stored form, which carries its version. decode_state() throws state_unreadable.
std::string encode_state(const TargetState& state);
TargetState decode_state(std::string_view text);

}  // namespace rowlift
