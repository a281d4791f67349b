#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/events.h"
#include "core/buffer.h"

namespace rowlift::binlog {

// The followed rows of the transaction being read. The log may hold rows that are rolled back
// further on, when their transaction also touched a temporary or non-transactional table. So they
// wait here for the commit, or until they take too much room.
class HeldRows {
 public:
  struct Entry {
    std::span<const size_t> tables;
    RowsKind kind{};
    uint64_t number = 0;  // Of the event, among the transaction's rows events.
    size_t begin = 0;
    size_t end = 0;
  };

  void start_transaction();
  // Counts a rows event, and keeps it if it has tables.
  void add(const Rows& rows, std::span<const size_t> tables);
  bool has_seen_rows() const { return !entries_.empty() || last_released_ > 0; }

  void set_savepoint(const std::string& name);
  // Both return false if rows that were released would have to be taken back.
  bool roll_back_to(const std::string& savepoint);
  bool roll_back() { return keep_through(0); }

  bool is_full() const;
  void release();
  // The next released entry, or null. It lasts until the next call.
  const Entry* take();
  std::string_view images(const Entry& entry) const {
    return images_.slice(entry.begin, entry.end);
  }
  bool is_drained() const { return !releasing_ || taken_ == entries_.size(); }
  bool has_released() const { return last_released_ > 0; }

 private:
  bool keep_through(uint64_t number);

  std::vector<Entry> entries_;
  Buffer images_;
  std::map<std::string, uint64_t> savepoints_;
  uint64_t events_ = 0;
  uint64_t last_released_ = 0;
  bool releasing_ = false;
  size_t taken_ = 0;
};

}  // namespace rowlift::binlog
