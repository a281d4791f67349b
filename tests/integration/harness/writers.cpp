#include "harness/writers.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

namespace rowlift::test {
namespace {

// Times are microseconds since 1970.
constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;

constexpr int64_t kIdsPerDay = 100'000;
constexpr int64_t kFarId = 1'000'000'000'000;
constexpr size_t kMostOpen = 3;

// An ordinary row that follows a future-dated one.
const char* const kAfterFuture = "ordinary insert";

std::string time_literal(int64_t time) {
  const std::time_t seconds = time / kSecond;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&seconds, &parts));
  const std::string fraction = std::to_string(kSecond + time % kSecond).substr(1);
  return "'" + std::string(text.data()) + "." + fraction + "'";
}

}  // namespace

Writers::Transaction::Transaction(const Database& source, int first_write)
    : session(source.server(), source.name()), number(first_write) {
  // At MySQL's default level, gap locks would make the writers wait for each other.
  session.run(session.pick("BEGIN", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN"));
}

Writers::Writers(Database& source, Mark mark, bool has_key, std::mt19937& random)
    : source_(source), mark_(mark), has_key_(has_key), random_(random), lag_(90 * kDay) {
  const bool is_time = mark == Mark::time;
  mark_type_ = !is_time ? "bigint" : below(2) == 0 ? "$datetime NULL" : "$instant NULL";
  const std::string key = mark == Mark::id      ? ", PRIMARY KEY (mark)"
                          : is_time && !has_key ? ""
                                                : ", PRIMARY KEY (id)";
  source.create(
      "id int NOT NULL, mark " +
      (is_time ? mark_type_ : source.pick("bigserial", "bigint NOT NULL AUTO_INCREMENT")) +
      ", name varchar(40), amount int, price int" + key +
      source.pick("", ", INDEX (mark), INDEX (id)"));
  if (source.is_postgres()) source.run("CREATE INDEX ON items (mark)");

  const Strings timings = is_time ? Strings{"held", "tie", "behind", "null"} : Strings{"held"};
  for (const std::string& timing : timings) {
    kinds_.push_back(timing + " insert");
    if (mark != Mark::id) kinds_.push_back(timing + " update");
  }
  if (key.empty()) kinds_.emplace_back("repeat");
  unseen_.insert(kinds_.begin(), kinds_.end());
  if (mark != Mark::id) kinds_.emplace_back("ordinary update");
  // MySQL's counter follows the greatest id, so there no id can be ahead of it.
  if (is_time || source.is_postgres()) unseen_.insert(kAfterFuture);
  if (is_time && source.is_postgres()) unseen_.insert("held for hours");
  for (int row = 0; row < 8; ++row) write("ordinary insert");
}

std::string Writers::columns(const Session& reader) const {
  const std::string time = reader.pick("(extract(epoch FROM mark) * 1000000)::bigint",
                                       "timestampdiff(MICROSECOND, '1970-01-01', mark)");
  return "id, " + (mark_ == Mark::time ? time : "mark") +
         ", name, CAST(amount AS decimal(30, 2)), CAST(price AS decimal(30, 2))";
}

int64_t Writers::below(int64_t limit) {
  return std::uniform_int_distribution<int64_t>(0, limit - 1)(random_);
}

int64_t Writers::now() const {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count() - lag_;
}

void Writers::pass_time() {
  ++days_;
  const bool is_long = below(2) == 0;
  if (lag_ > 0 && unseen_ == std::set<std::string>{kAfterFuture}) {
    lag_ = 0;
    kinds_.emplace_back("future insert");
    if (mark_ != Mark::id) kinds_.emplace_back("future update");
    write(kinds_.back());
  } else if (lag_ > 2 * kDay) {
    lag_ -= is_long ? kDay : below(20 * kMinute);
  }
  if (mark_ == Mark::time || !is_long) return;
  // As if a busy day had used up the ids between.
  const std::string id = std::to_string(days_ * kIdsPerDay);
  run(source_, 0,
      source_.pick("SELECT setval('items_mark_seq', " + id + ")",
                   insertion(++writes_, id, "busy insert " + id, "1")));
}

std::string Writers::choose_kind() {
  Strings choices;
  for (const std::string& kind : kinds_) {
    if (unseen_.contains(kind)) choices.push_back(kind);
  }
  if (unseen_.contains("held for hours")) choices.emplace_back("held insert");
  if (choices.empty() || below(5) == 0) choices = kinds_;
  return choices[below(std::ssize(choices))];
}

void Writers::work_a_day() {
  pass_time();
  for (auto next = open_.begin(); next != open_.end();) {
    const auto transaction = next++;
    const int64_t fate = below(10);
    if (fate < 5) end(transaction, fate == 0 ? "ROLLBACK" : "COMMIT");
  }
  // Few writes a day, or the search for one late row would turn up the others.
  for (int64_t count = 1 + below(3); count > 0; --count) write(choose_kind());
  if (below(4) > 0) write("ordinary insert");

  if (source_.is_postgres()) return;
  for (auto next = open_.begin(); next != open_.end();) {
    const auto transaction = next++;
    // MySQL's transactions are waited for up to an hour.
    if (transaction->oldest_time < now() - 50 * kMinute) end(transaction, "COMMIT");
  }
}

void Writers::interject() {
  if (!open_.empty() && below(3) > 0) {
    end(std::next(open_.begin(), below(std::ssize(open_))), "COMMIT");
  } else {
    write("ordinary insert");
  }
  if (open_.size() < kMostOpen && below(2) == 0) write("held insert");
}

void Writers::commit_all() {
  while (!open_.empty()) end(open_.begin(), "COMMIT");
}

// No value stands for NULL among times, and for the next number otherwise.
std::optional<int64_t> Writers::choose_mark(const std::string& timing) {
  if (mark_ != Mark::time) {
    return timing == "future" ? std::optional(kFarId + writes_) : std::nullopt;
  }
  if (timing == "null") return std::nullopt;
  if (timing == "future") return now() + (below(2) == 0 ? 8 * kHour : 400 * kDay);
  if (timing == "tie" && watermark_) return watermark_;
  if (timing == "behind" && watermark_) {
    return std::min(*watermark_, now()) - (below(4) == 0 ? kHour : 1 + below(kHour));
  }
  return now();
}

std::optional<int> Writers::choose_free_id() {
  std::vector<int> free = loaded_ids_;
  for (const Transaction& transaction : open_) {
    std::erase_if(free, [&](int id) { return transaction.ids.contains(id); });
  }
  if (free.empty()) return std::nullopt;
  return free[below(std::ssize(free))];
}

std::string Writers::literal(std::optional<int64_t> mark) const {
  if (mark_ == Mark::time) return mark ? time_literal(*mark) : "NULL";
  return mark ? std::to_string(*mark) : source_.pick("DEFAULT", "NULL");
}

std::string Writers::insertion(int id, const std::string& mark, const std::string& name,
                               const std::string& price) {
  return "INSERT INTO items (id, mark, name, amount, price) VALUES (" + std::to_string(id) + ", " +
         mark + ", '" + name + "', " + std::to_string(1 + below(2000)) + ", " + price + ")";
}

std::string Writers::insertion(const std::string& price) {
  const std::optional<int64_t> mark = choose_mark("ordinary");
  stamps_.emplace(++writes_, mark);
  return insertion(writes_, literal(mark), "ordinary insert " + std::to_string(writes_), price);
}

void Writers::write(const std::string& kind) {
  if (kind == "repeat") return repeat_newest_row();
  const std::string timing = split(kind, " ").at(0);
  const bool is_update = kind.ends_with("update");
  const std::optional<int> id = is_update ? choose_free_id() : writes_ + 1;
  if (!id) return;
  const std::string name = kind + " " + std::to_string(++writes_);
  const std::optional<int64_t> mark = choose_mark(timing);

  // With no key, an update that leaves a row at a stamp that it has had is not loaded.
  if (!stamps_.emplace(*id, mark).second && !has_key_) return;

  const std::string that_row = " WHERE id = " + std::to_string(*id);
  std::string sql = insertion(*id, literal(mark), name, "5");
  if (is_update && mark_ == Mark::serial && !source_.is_postgres()) {
    sql = "DELETE FROM items" + that_row + "; " + sql;  // An UPDATE draws no number on MySQL.
  } else if (is_update) {
    sql = "UPDATE items SET mark = " + literal(mark) + ", name = '" + name + "'" + that_row;
  }

  const bool is_held = timing == "held" || (timing != "ordinary" && below(5) == 0);
  if (!is_held) return run(source_, 0, sql);
  if (open_.size() < kMostOpen) open_.emplace_back(source_, writes_);
  Transaction& transaction = open_.back();
  run(transaction.session, transaction.number, sql);
  transaction.ids.insert(*id);
  transaction.names.push_back(name);
  if (mark) transaction.oldest_time = std::min(transaction.oldest_time, *mark);
}

// The copy equals a row that was loaded in every column, so only their number tells.
void Writers::repeat_newest_row() {
  if (!watermark_) return;
  const std::string row =
      source_.run("SELECT id, name, amount, price FROM items WHERE mark = " + literal(watermark_) +
                  " ORDER BY id LIMIT 1");
  if (row.empty()) return;
  run(source_, 0,
      "INSERT INTO items (id, name, amount, price, mark) VALUES ('" +
          replace_all(row, "|", "', '") + "', " + literal(watermark_) + ")");
}

void Writers::run(Session& session, int number, const std::string& sql) {
  log_ += (number == 0 ? "  " : "  in transaction " + std::to_string(number) + ": ") + sql + "\n";
  session.run(sql);
}

void Writers::end(Open transaction, const std::string& how) {
  run(transaction->session, transaction->number, how);
  open_.erase(transaction);
}

void Writers::note_load(const Strings& rows) {
  const std::optional<int64_t> before = watermark_;
  const bool is_in_future = before && *before > (mark_ == Mark::time ? now() : kFarId);
  loaded_ids_.clear();
  for (const std::string& row : rows) {
    const Strings values = split(row, "|");
    const std::string& name = values.at(2);
    const std::string kind = name.substr(0, name.rfind(' '));
    loaded_ids_.push_back(std::stoi(values.at(0)));
    if (std::ranges::count(rows, row) > 1) unseen_.erase("repeat");
    if (!loaded_names_.insert(name).second) continue;
    if (values.at(1) == "NULL") {
      if (before) unseen_.erase(kind);
      continue;
    }
    const int64_t mark = std::stoll(values.at(1));
    watermark_ = std::max(watermark_.value_or(mark), mark);
    // A row counts only if reading past the watermark would have missed it.
    if (!before || mark > *before) continue;
    if (kind.starts_with("held") && !outlasted_.contains(name)) continue;
    if (kind != kAfterFuture || is_in_future) unseen_.erase(kind);
    if (outlasted_.contains(name) && mark < *before - 2 * kHour) unseen_.erase("held for hours");
  }
  for (const Transaction& transaction : open_) {
    outlasted_.insert(transaction.names.begin(), transaction.names.end());
  }
  log_ += "loaded\n";
}

}  // namespace rowlift::test
