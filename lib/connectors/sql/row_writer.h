#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connector/rows.h"
#include "core/error.h"

namespace rowlift {

// The server would not take some row, because of what that row holds.
class Refusal : public Error {
 public:
  explicit Refusal(const std::string& message)
      : Error(ErrorCode::row_error, message, "Correct the row at the source.") {}

  std::string column;          // If the server named one.
  std::optional<int64_t> row;  // Counted from 0 in the statement, if the server said.
  std::string domain;          // The named type whose check failed, if one did.
  bool foreign_key = false;
  bool duplicate = false;  // A unique index refused it.
};

// Whole encoded rows, borrowed until the next piece is asked for.
struct Piece {
  std::string_view wire;
  int64_t rows = 0;
};
using NextPiece = std::function<std::optional<Piece>()>;

// The bulk path into one table. The const members may be called from any thread.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  virtual std::string_view path() const = 0;  // The report's write_path.

  // Appends rows `begin` to `end` to `wire`, and the offset at which each ends to `ends`.
  virtual void encode(const RowSet& rows, size_t begin, size_t end, Buffer& wire,
                      std::vector<size_t>& ends) const = 0;
  virtual TextRow decode(std::string_view row) const = 0;

  // Whether every Refusal names its row, and comes soon after it.
  virtual bool locates_refusals() const = 0;

  // Writes pieces until there are no more or the server has something to say. After a Refusal, some
  // of them may have landed: roll back. `alone` marks one suspect row, whose error should be exact.
  virtual void write(const NextPiece& next_piece, bool alone) = 0;
};

}  // namespace rowlift
