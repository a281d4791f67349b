#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/row_writer.h"
#include "engine/table.h"

namespace rowlift {

struct RejectedRow {
  int64_t ordinal = 0;  // Its place in the read, from 1.
  TextRow values;       // Of the loaded columns.
  std::string column;   // Empty if not known.
  std::string reason;
};

// Takes each row that cannot land, and throws to end the run.
using RejectSink = std::function<void(const RejectedRow&)>;

// A private buffer beside the destination table, and the set-based steps from one to the other.
// Each step returns a count of rows. One that cannot land goes to the RejectSink and takes no part
// in later steps, except that its key counts as present.
class Stage {
 public:
  struct Changes {
    int64_t inserted = 0;
    int64_t updated = 0;
    int64_t expired = 0;
  };

  struct Share {
    int64_t missing = 0;
    int64_t rows = 0;  // Counted only if some are missing.
  };

  virtual ~Stage() = default;

  // Filling: create(), then writer() or fill(), then seal(). Encoding may begin before create().
  virtual void create() = 0;
  virtual RowWriter& writer() = 0;
  virtual void keep_key(int64_t ordinal, const TextRow& key) = 0;  // Of a row rejected on its way.
  // Runs `select`, whose `columns` stand in the layout's order. Throws Refusal.
  virtual int64_t fill(const std::string& select, const Names& columns) = 0;
  virtual void seal(int64_t last_ordinal) = 0;
  // Makes the keys of another stage of the table, and not its own, the ones that are present.
  virtual void take_keys_from(const Stage& keys) = 0;
  // Needed only if the connection goes on to another transaction.
  virtual void drop() = 0;

  virtual bool has_difference(size_t column, size_t other) = 0;
  virtual bool has_nulls(size_t column) = 0;
  virtual std::optional<std::string> greatest(size_t column) = 0;

  // Rejects rows that lie outside the slice, or whose key belongs to some other row.
  virtual void confine() = 0;
  // Leaves one row for each key, and rejects NULL keys and keys that only look alike.
  virtual int64_t remove_repeats() = 0;

  virtual int64_t insert_all() = 0;
  virtual Changes merge() = 0;

  // Of the slice's rows, or of its current versions: how many have a key that is not present.
  virtual Share count_missing() = 0;
  // Deletes rows whose key is not present, and fails if a row that stays refers to one. With
  // `spare_referenced` it leaves, for a later call, those that the transaction's tables refer to.
  virtual int64_t delete_missing(bool spare_referenced) = 0;

  // History. `instant` is text that both date columns hold exactly.
  virtual Changes add_versions(const std::string& instant) = 0;
  virtual int64_t expire_missing(const std::string& instant) = 0;
};

}  // namespace rowlift
