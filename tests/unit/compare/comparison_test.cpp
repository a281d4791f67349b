#include "compare/comparison.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>
#include <random>
#include <set>

#include "compare/row_hasher.h"
#include "core/error.h"

namespace rowlift {
namespace {

struct Item {
  uint64_t key = 0;
  uint64_t value = 0;

  auto operator<=>(const Item&) const = default;
  Fingerprint fingerprint() const { return {hash_of({key}, {}), hash_of({key}, {value})}; }
  std::string note() const { return std::to_string(key) + "=" + std::to_string(value); }
};
using Items = std::vector<Item>;
using Notes = std::multiset<std::string>;

Notes notes_of_difference(Items items, Items less) {
  std::ranges::sort(items);
  std::ranges::sort(less);
  Items left;
  std::ranges::set_difference(items, less, std::back_inserter(left));
  Notes notes;
  for (const Item& item : left) notes.insert(item.note());
  return notes;
}

std::pair<Notes, Notes> missing_and_extra(Differences& differences) {
  std::pair<Notes, Notes> found;
  while (differences.next_key()) {
    differences.pair_off(
        [&](const Leftover& row) { found.first.emplace(differences.note(row)); },
        [&](const Leftover& row, bool) { found.second.emplace(differences.note(row)); });
  }
  return found;
}

class ListedRows final : public ComparedRows {
 public:
  explicit ListedRows(Items items, bool fails_at_end = false)
      : items_(std::move(items)), fails_at_end_(fails_at_end) {}

  bool next(Batch& batch) override {
    start_ = end_;
    end_ = std::min(start_ + 1000, items_.size());
    batch.rows = end_ - start_;
    if (batch.rows == 0 && fails_at_end_) throw Error(ErrorCode::connection_lost, "gone", "");
    return batch.rows > 0;
  }
  void cancel() override { was_cancelled = true; }
  void fingerprint(const Batch& batch, int64_t /*first_ordinal*/,
                   std::vector<std::optional<Fingerprint>>& fingerprints) override {
    for (size_t row = 0; row < batch.rows; ++row)
      fingerprints[row] = items_[start_ + row].fingerprint();
  }
  void write_note(size_t row, Buffer& note) override { note.append(items_[start_ + row].note()); }
  void release() override {}

  std::atomic<bool> was_cancelled = false;

 private:
  Items items_;
  bool fails_at_end_;
  size_t start_ = 0;
  size_t end_ = 0;
};

Items numbered(uint64_t first, uint64_t end) {
  Items items;
  for (uint64_t key = first; key < end; ++key) items.push_back({key});
  return items;
}

TEST_CASE("leftover rows come back in order, from memory and from disk", "[compare]") {
  SortedRows sorted(1000);
  std::vector<Leftover> expected(GENERATE(0, 1, 1000, 50'001));
  std::mt19937 random(Catch::rngSeed());
  for (Leftover& row : expected) {
    row = {{{random() % 50}, {random()}}, static_cast<int64_t>(random())};
    sorted.add(row);
  }
  sorted.seal();
  std::vector<Leftover> found;
  while (sorted.peek() != nullptr) found.push_back(sorted.take());
  std::sort(expected.begin(), expected.end());
  CHECK((found == expected));
}

TEST_CASE("a matcher finds what a difference of multisets does, in any memory", "[compare]") {
  const bool keys_repeat = GENERATE(false, true);
  const size_t memory = GENERATE(as<size_t>(), 16, 5000, Matcher::kMemory);
  CAPTURE(keys_repeat, memory);
  std::mt19937 random(Catch::rngSeed());
  Matcher matcher(keys_repeat, memory);
  std::array<Items, 2> sides;
  for (int64_t ordinal = 1; ordinal <= 6000; ++ordinal) {
    const size_t side = random() % 2;
    const Item item = sides[side].emplace_back(Item{random() % 700, random() % 2});
    matcher.add(
        static_cast<Side>(side), item.fingerprint(), ordinal,
        [&](size_t /*row*/, Buffer& note) { note.append(item.note()); }, 0);
  }

  const auto [missing, extra] = missing_and_extra(matcher.finish());
  CHECK((missing == notes_of_difference(sides[0], sides[1])));
  CHECK((extra == notes_of_difference(sides[1], sides[0])));
}

TEST_CASE("where keys repeat, a key that differs keeps its equal rows too", "[compare]") {
  ListedRows source({{1, 1}, {2, 1}, {1, 2}});
  ListedRows stored({{1, 1}, {2, 1}});
  Comparison comparison(true);
  comparison.read({&source}, stored);

  Differences& differences = comparison.finish();
  REQUIRE(differences.next_key());
  std::set<int64_t> ordinals;
  while (differences.has(Side::source)) ordinals.insert(differences.take(Side::source).ordinal);
  CHECK(ordinals == std::set<int64_t>{1, 3});
  CHECK(differences.note(differences.take(Side::destination)) == "1=1");
  CHECK(!differences.next_key());
}

TEST_CASE("tables in much the same order are compared without a disk", "[compare]") {
  const Items wanted = numbered(0, 300'000);
  Items found = wanted;
  // As updates leave a heap: the changed rows lie at its end.
  std::stable_partition(found.begin(), found.end(),
                        [](const Item& item) { return item.key % 100 != 0; });
  found.back().value = 1;
  ListedRows source(wanted);
  ListedRows stored(found);
  Comparison comparison(false, 0);
  comparison.read({&source}, stored);

  CHECK(missing_and_extra(comparison.finish()) == std::pair{Notes{"299900=0"}, Notes{"299900=1"}});
}

TEST_CASE("the sides fall into step again after a long stretch that one lacks", "[compare]") {
  ListedRows source(numbered(150'000, 600'000));
  ListedRows stored(numbered(0, 600'000));
  Comparison comparison(false);
  comparison.read({&source}, stored);

  // Out of step, every row would be left over.
  CHECK(comparison.finish().added() < 500'000);
}

TEST_CASE("a comparison stops at its limit of disk, and at either side's failure", "[compare]") {
  ListedRows source(numbered(0, 200'000));
  SECTION("disk") {
    ListedRows stored(numbered(200'000, 400'000));
    CHECK_THROWS_WITH(Comparison(false, 1 << 20).read({&source}, stored),
                      Catch::Contains("more than 1 MB"));
  }
  SECTION("failure") {
    ListedRows stored(numbered(0, 10), true);
    CHECK_THROWS_WITH(Comparison(false).read({&source}, stored), "gone");
  }
  CHECK(source.was_cancelled);
}

bool are_equal(const Type& type, Equality equality, const std::string& left,
               const std::string& right) {
  Column values;
  values.add_bytes(left);
  values.add_bytes(right);
  RowHasher hasher({{type}, {Type{.name = "another"}}, {}, equality}, {0});
  hasher.start(std::vector<const Column*>{&values}, nullptr);
  return hasher.fingerprint(0) == hasher.fingerprint(1);
}

TEST_CASE("a spelling counts only where the column would keep it", "[compare]") {
  const Type any_number{.kind = Kind::decimal};
  const Type document{.kind = Kind::json, .json = JsonStorage::parsed};
  for (const Equality equality : {Equality::by_value, Equality::as_stored}) {
    const bool by_value = equality == Equality::by_value;
    CHECK(are_equal(any_number, equality, "1.0", "1.00") == by_value);
    CHECK(are_equal(document, equality, "[1.0]", "[1.00]") == by_value);
    CHECK(are_equal(document, equality, R"({"a":1,"b":[]})", R"({"b": [], "a": 1})"));
    CHECK(!are_equal(document, equality, R"({"a":1,"b":2})", R"({"a":2,"b":1})"));
    CHECK(are_equal({.fixed_length = true}, equality, "a", "a  "));
    CHECK(!are_equal({}, equality, "a", "a "));
    CHECK(!are_equal({}, equality, std::string(99, 'a') + "b", std::string(99, 'a') + "c"));

    const Type cents{.kind = Kind::decimal, .scale = 2};
    CHECK(are_equal(cents, equality, "10", "10.00"));
    CHECK(are_equal(cents, equality, "0", "-0.00"));
    for (const char* other : {"1", "100", "0.10", "-10", "10.01"})
      CHECK(!are_equal(cents, equality, "10", other));
  }
}

}  // namespace
}  // namespace rowlift
