#include "connectors/iceberg/latest_rows.h"

#include <catch2/catch.hpp>
#include <random>

namespace rowlift::iceberg {
namespace {

TEST_CASE("of each key's rows the last is kept, in order", "[latest]") {
  const std::vector<Field> fields = {{.type = {Primitive::string}},
                                     {.type = {Primitive::int64}},
                                     {.type = {Primitive::int64}},
                                     {.type = {Primitive::string}}};
  const uint32_t rows = GENERATE(0, 1, 2, 64, 5000);
  std::mt19937 random(Catch::rngSeed());
  Block block{std::vector<Column>(fields.size()), rows};
  std::map<std::tuple<std::string, int64_t, std::string>, uint32_t> last;
  for (uint32_t row = 0; row < rows; ++row) {
    const std::string first(random() % 4, 'a');
    const int64_t number = (static_cast<int64_t>(random() % 200) - 100) * (int64_t{1} << 40);
    const std::string second(random() % 4, 'a');
    block.columns[0].add_bytes(first);
    block.columns[1].add_number(row);
    block.columns[2].add_number(number);
    block.columns[3].add_bytes(second);
    last[{first, number, second}] = row;
  }
  std::vector<uint32_t> expected;
  expected.reserve(last.size());
  for (const auto& [key, row] : last) expected.push_back(row);
  std::ranges::sort(expected);

  CHECK(latest_rows(block, fields, {0, 2, 3}) == expected);
}

}  // namespace
}  // namespace rowlift::iceberg
