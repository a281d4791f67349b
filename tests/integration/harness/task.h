#pragma once

#include <map>
#include <string>

#include "harness/text.h"

namespace rowlift::test {

// The keys of a task file, named as in "source.table". Every method returns a changed copy.
class Task {
 public:
  // A copy of `items` to `items`, with the keys that the mode requires: `id` is the key and the
  // watermark, and history tracks `name`.
  explicit Task(const std::string& mode);

  // The value is YAML if it is a word, a number or starts with a bracket, and else plain text.
  Task with(const std::string& key, const std::string& value) const;
  Task without(const std::string& key) const;
  Task with_default(const std::string& key, const std::string& value) const;

  Task query(const std::string& sql) const;
  Task skipping() const { return with("on_row_error", "skip"); }
  // Across two databases; `in_database` keeps it inside the source.
  Task transform(const std::string& sql, const std::string& target) const;
  Task in_database() const { return with("destination.uri", ""); }

  std::string yaml() const;

 private:
  std::map<std::string, std::string> keys_;  // An empty value is left out of the file.
};

inline Task full_refresh() { return Task("full_refresh"); }
inline Task append() { return Task("append"); }
inline Task upsert() { return Task("upsert"); }
inline Task incremental() { return Task("incremental"); }
inline Task history() { return Task("historical_upsert"); }

Strings modes();

// The destination's `id` column: unique unless the mode keeps several versions of a row.
std::string id_column(const std::string& mode);

}  // namespace rowlift::test
