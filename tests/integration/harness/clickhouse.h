#pragma once

#include <string>

namespace rowlift::test {

// A ClickHouse database of one test's own. It is dropped with this object.
class ClickHouse {
 public:
  ClickHouse();
  ~ClickHouse();
  ClickHouse(const ClickHouse&) = delete;
  ClickHouse& operator=(const ClickHouse&) = delete;

  const std::string& name() const { return name_; }
  // Of a user who has only the privileges that the manual lists. Its path names this database.
  std::string uri() const;

  // Runs one statement in this database, as the superuser, and throws if it fails. Returns its rows
  // with tabs between the values, and no last line break.
  std::string query(const std::string& statement) const;

 private:
  std::string name_;
};

}  // namespace rowlift::test
