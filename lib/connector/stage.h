#pragma once

#include <functional>
#include <optional>
#include <string>

#include "connector/row_writer.h"
#include "connector/table.h"

namespace rowlift {

struct RejectedRow {
  int64_t ordinal = 0;  // Its place in the read, from 1.
  TextRow values;       // Of the loaded columns.
  std::string column;   // Empty if not known.
  std::string reason;
};

// Takes each row that cannot land, and throws to end the run.
using RejectSink = std::function<void(const RejectedRow&)>;

// How to tell which of some staged rows the table holds already. Columns are the layout's.
struct RowMatch {
  int64_t first = 0;  // Ordinals, both inclusive.
  int64_t last = 0;
  std::vector<size_t> compared;

  // The rest is for a layout with no key, where each stored row stands for one equal staged row.
  std::optional<size_t> stamp;  // Only stored rows within the staged values of it are looked at.
  // Rows that agree in these are one row that has changed: always if they are a key, and else
  // where each side has just one.
  std::vector<size_t> identity;
  bool identity_is_key = false;
};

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

  // Staged rows whose key finds a stored row that may have come from another key of the source.
  struct Lookalikes {
    bool any = false;
    // How those rows spell the first of Layout::loose_key. Empty if they are too many to list.
    Names stored;
  };

  struct Matched {
    int64_t held = 0;  // Set aside by this call.
    int64_t left = 0;
  };

  virtual ~Stage() = default;

  // Filling: create(), then writer() or fill(), then seal(). Encoding may begin before create().
  virtual void create() = 0;
  virtual RowWriter& writer() = 0;
  virtual void keep_key(int64_t ordinal, const TextRow& key) = 0;  // Of a row rejected on its way.
  // Runs `select`, whose `columns` stand in the layout's order. Throws Refusal.
  virtual int64_t fill(const std::string& select, const Names& columns, int64_t last_ordinal) = 0;
  virtual void seal(int64_t last_ordinal) = 0;
  // Makes the keys of another stage of the table, and not its own, the ones that are present.
  virtual void take_keys_from(const Stage& keys) = 0;
  // Needed only if the connection goes on to another transaction.
  virtual void drop() = 0;

  virtual bool has_difference(size_t column, size_t other) = 0;
  virtual bool has_nulls(size_t column) = 0;
  virtual std::optional<std::string> greatest(size_t column) = 0;

  virtual Lookalikes find_lookalikes() = 0;
  // Rejects those whose stored row belongs to another of `source_keys`, a stage of the key's
  // columns and the source values of Layout::lossy_key. Unless `complete`, the source may have keys
  // that it lacks.
  virtual void reject_lookalikes(const Stage& source_keys, bool complete) = 0;

  // Copies the slice's rows from the table to the stage.
  virtual int64_t save_stored_rows() = 0;
  // Inserts those again whose key went to keep_key(), and is not in the table. Throws Refusal.
  virtual int64_t restore_kept_rows() = 0;

  // Rejects rows that lie outside the slice, or whose key belongs to some other row.
  virtual void confine() = 0;
  // Leaves one row for each key, and rejects NULL keys and keys that only look alike.
  virtual int64_t remove_repeats() = 0;

  // Sets aside the rows that the table holds already.
  virtual Matched drop_stored(const RowMatch& match) = 0;
  // Those of match.compared in which no staged row equals a stored one with the same stamp.
  virtual std::vector<size_t> unmatched_columns(const RowMatch& match) = 0;
  // Sets aside the rows whose stored row is newer: by its `stamp`, or as `newer` has its key.
  virtual void drop_superseded(std::optional<size_t> stamp, const Stage* newer) = 0;
  // After take_keys_from(): up to `limit` distinct values in `column` of the present keys that the
  // table lacks, NULL included. It leaves out those above `highest`.
  virtual TextRow values_of_absent_keys(const ColumnInfo& column,
                                        const std::optional<std::string>& highest,
                                        int64_t limit) = 0;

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
