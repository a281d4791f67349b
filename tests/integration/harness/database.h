#pragma once

#include <string>

#include "harness/session.h"

namespace rowlift::test {

struct User {
  std::string name;
  std::string password;
};

// Creates an empty database, and later drops it with the users that were made for it.
class DatabaseLease {
 public:
  DatabaseLease(const Server& server, const std::string& options);
  ~DatabaseLease();
  DatabaseLease(const DatabaseLease&) = delete;
  DatabaseLease& operator=(const DatabaseLease&) = delete;

  const std::string& name() const { return name_; }
  // A user who may connect and make temporary tables, and nothing else.
  User create_user(const std::string& password = "letmein", const std::string& prefix = "user");

 private:
  Session& admin_;
  std::string name_;
  Strings users_;
};

// A database of one test's own, and a connection to it. Most tests need one table, `items`.
class Database : public DatabaseLease, public Session {
 public:
  // `options` end the CREATE DATABASE statement.
  explicit Database(const Server& server, const std::string& options = "")
      : DatabaseLease(server, options), Session(server, name()) {}

  std::string uri() const { return uri({server().user, server().password}); }
  // The password goes in as it is, and is left out when empty.
  std::string uri(const User& user) const;

  // Makes `items` anew. `options` follow the closing parenthesis.
  void create(const std::string& columns, const std::string& options = "");
  void insert(const std::string& rows) { run("INSERT INTO items VALUES " + rows); }
  void replace(const std::string& rows) {
    run("DELETE FROM items; INSERT INTO items VALUES " + rows);
  }
  // Inserts a row for each `n` from 1 to `count`, from a select list over `n`.
  void generate(int count, const std::string& select_list);
  // In the order of the listed columns, or of the first one.
  std::string rows(const std::string& columns = "*");
  long count(const std::string& where = "1 = 1");

  // Runs `statement` before each row that meets `condition` goes into `items`.
  void on_insert(const std::string& condition, const std::string& statement);
  void grant(const std::string& privileges, const std::string& table, const User& user);

  std::string tables();
  std::string columns(const std::string& table = "items");
  // The schema of unqualified tables.
  std::string schema() const { return pick("public", name()); }

  // A server notices only after a while that a client has gone, and holds its locks until then.
  void wait_until_alone();
  // Of the connections to the server, only this one is made again.
  void restart_server();
};

}  // namespace rowlift::test
