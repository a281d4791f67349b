#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <random>
#include <set>
#include <string>

#include "harness/database.h"

namespace rowlift::test {

// What the column `mark` holds.
enum class Mark {
  time,    // The writer's clock at each insert and update.
  serial,  // An auto-increment number, drawn again by each update.
  id,      // An auto-increment primary key. Rows are only inserted.
};

// An application that does all it can to slip rows past a watermark, short of the documented
// limits. It writes `items (id, mark, name, amount, price)`, and each write has a name of its own.
//
// Its clock starts weeks ago, so that a day can pass between two loads. Once every kind of late row
// has been seen it joins the real clock, since only against that can a row be future-dated.
class Writers {
 public:
  // Makes the table. Without `has_key`, a table of times has no unique index, and rows repeat.
  Writers(Database& source, Mark mark, bool has_key, std::mt19937& random);

  const std::string& mark_type() const { return mark_type_; }
  // The select list that prints a row alike on every engine.
  std::string columns(const Session& reader) const;

  // Ends some open transactions and writes, mostly what has not been seen yet.
  void work_a_day();
  // For the middle of a load: commits one transaction, and may open another.
  void interject();
  void commit_all();
  // A statement that inserts an ordinary row, for the caller to run.
  std::string insertion(const std::string& price);

  // Tells them the rows that a successful load saw at the source, as `columns` prints them.
  void note_load(const Strings& rows);
  // The kinds of late row that no load has met yet.
  const std::set<std::string>& unseen() const { return unseen_; }
  // Every statement so far, for the log of a failure.
  const std::string& log() const { return log_; }

 private:
  struct Transaction {
    Transaction(const Database& source, int first_write);

    Session session;
    int number;
    std::set<int> ids;
    Strings names;
    int64_t oldest_time = INT64_MAX;
  };
  using Open = std::list<Transaction>::iterator;

  int64_t below(int64_t limit);
  int64_t now() const;
  void pass_time();
  std::string choose_kind();
  std::optional<int64_t> choose_mark(const std::string& timing);
  std::optional<int> choose_free_id();
  std::string literal(std::optional<int64_t> mark) const;
  std::string insertion(int id, const std::string& mark, const std::string& name,
                        const std::string& price);
  void write(const std::string& kind);
  void repeat_newest_row();
  void run(Session& session, int number, const std::string& sql);
  void end(Open transaction, const std::string& how);

  Database& source_;
  Mark mark_;
  bool has_key_;
  std::mt19937& random_;
  std::string mark_type_;
  Strings kinds_;  // Such as "tie update".
  std::set<std::string> unseen_;
  std::list<Transaction> open_;
  std::set<std::string> outlasted_;  // Names written by a transaction that outlasted a load.
  std::set<std::string> loaded_names_;
  std::vector<int> loaded_ids_;
  std::set<std::pair<int, std::optional<int64_t>>> stamps_;  // Each that a row has had, by id.
  std::optional<int64_t> watermark_;
  int64_t lag_;  // Of their clock behind the real one.
  int days_ = 0;
  int writes_ = 0;
  std::string log_;
};

}  // namespace rowlift::test
