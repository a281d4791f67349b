// Random changes and runs, against a model of the modes.

#include "harness/model.h"

#include <algorithm>
#include <random>

#include "harness/sandbox.h"
#include "harness/seed.h"

namespace rowlift::test {
namespace {

const std::vector<ModelRules> kRules = {
    {.mode = "full_refresh"},
    {.mode = "full_refresh", .keyed = true},
    {.mode = "append"},
    {.mode = "upsert", .keyed = true},
    {.mode = "upsert", .keyed = true, .watermark = true, .lookback = 2},
    {.mode = "incremental", .watermark = true},
    {.mode = "incremental", .keyed = true, .watermark = true},
    {.mode = "historical_upsert", .keyed = true, .expire_missing = true},
    {.mode = "historical_upsert", .keyed = true, .watermark = true, .lookback = 1},
};

// A source table that changes at random: few keys and few values, so that they often meet again.
class RandomSource {
 public:
  explicit RandomSource(unsigned seed) : random_(seed) {}

  void change() {
    clock_ += below(4);
    for (size_t changes = 1 + below(7); changes > 0; --changes) {
      const size_t action = rows_.empty() ? 0 : below(5);
      if (action < 2) {
        rows_.push_back(written(below(10) == 0 ? std::nullopt : std::optional<int>(below(8))));
      } else if (action < 4) {
        ModelRow& row = rows_[below(rows_.size())];
        row = written(row.id);
      } else {
        rows_.erase(rows_.begin() + static_cast<long>(below(rows_.size())));
      }
    }
    // Whether a bad row may outrank a good one of its key is left open, so none is made to.
    for (ModelRow& row : rows_) {
      if (row.name == kBadName && std::ranges::count(rows_, row.id, &ModelRow::id) > 1)
        row.name = "b";
    }
    // A refresh that would reject every row fails, and has tests of its own.
    const auto is_bad = [](const ModelRow& row) { return !row.id || row.name == kBadName; };
    if (!rows_.empty() && std::ranges::all_of(rows_, is_bad))
      rows_.push_back({8, "a", static_cast<int>(clock_)});
  }

  void store(Database& database) const {
    std::string sql = "DELETE FROM items;";
    int position = 0;
    for (const ModelRow& row : rows_) {
      sql += "INSERT INTO items VALUES (" + std::to_string(++position) + ", " +
             (row.id ? std::to_string(*row.id) : "NULL") + ", " +
             (row.name ? "'" + *row.name + "'" : "NULL") + ", " + std::to_string(row.stamp) + ");";
    }
    database.run(sql);
  }

  const std::vector<ModelRow>& rows() const { return rows_; }

 private:
  static constexpr const char* kBadName = "too long";

  // The standard fixes the generator's numbers, but not those of its distributions.
  size_t below(size_t limit) { return random_() % limit; }

  // Some rows carry a stamp from the past, as those of a late commit do.
  ModelRow written(std::optional<int> id) {
    const std::vector<std::optional<std::string>> names = {std::nullopt, "",  "a",     "A",
                                                           "a ",         "b", kBadName};
    return {id, names[below(names.size())], static_cast<int>(clock_ - below(4))};
  }

  std::mt19937 random_;
  size_t clock_ = 10;
  std::vector<ModelRow> rows_;
};

Task task_for(const ModelRules& rules) {
  Task task = Task(rules.mode)
                  .query("SELECT id, name, stamp FROM items ORDER BY line")
                  .skipping()
                  .with("batch_size", "4");
  if (rules.mode == "full_refresh") task = task.with("clear_with", "delete");
  if (rules.mode == "incremental" && rules.keyed) task = task.with("primary_key_columns", "id");
  // The model is of the plain boundary. The nightly test does the same for late rows.
  if (rules.watermark) {
    task = task.with("incremental_column", "stamp")
               .with("on_destination_reset", "continue")
               .with("on_late_row", "ignore");
  }
  if (rules.lookback > 0) task = task.with("lookback_seconds", std::to_string(rules.lookback));
  return rules.expire_missing ? task.with("expire_missing", "true") : task;
}

TEST_CASE("the destination and the counters always equal the model's", "[model]") {
  const size_t variant = GENERATE(range<size_t>(0, kRules.size()));
  Sandbox box(EACH(routes()));
  const ModelRules& rules = kRules[variant];
  const bool is_history = rules.mode == "historical_upsert";
  box.create("line int PRIMARY KEY, id int, name varchar(20), stamp int",
             (rules.keyed ? id_column(rules.mode) : "id int") + ", name varchar(3), stamp int");
  if (rules.mode == "full_refresh" && rules.keyed) {
    box.destination.run(
        "CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES items (id))");
  }
  const Task task = task_for(rules);
  const auto seed = static_cast<unsigned>(test_seed() * 1000 + variant * 20 +
                                          box.destination.server().name.size());
  RandomSource source(seed);
  Model model(rules);

  for (int step = 1; step <= 10; ++step) {
    source.change();
    source.store(box.source);
    CAPTURE(task.yaml(), seed, step, box.source.rows());

    const Outcome outcome = box.run(task);
    REQUIRE_THAT(outcome, Commits(model.run(source.rows())));
    Strings rows =
        split(box.destination.run(std::string("SELECT id, name, stamp, ") +
                                  (is_history ? "CASE WHEN is_current THEN 1 ELSE 0 END" : "1") +
                                  " FROM items"),
              "; ");
    std::ranges::sort(rows);
    REQUIRE(rows == model.rows());
    if (model.watermark())
      REQUIRE(outcome["watermark/after"] == std::to_string(*model.watermark()));
  }
}

}  // namespace
}  // namespace rowlift::test
