#include "connectors/sql/tab_separated.h"

#include <catch2/catch.hpp>
#include <random>

namespace rowlift::sql {
namespace {

std::string escaped(const std::string& field) {
  Buffer out;
  out.end_at(write_escaped(field, out.room(field.size() * 2)));
  return std::string(out.view());
}

TEST_CASE("separators and backslashes are escaped") {
  CHECK(escaped("long enough\ta\nb\rC:\\N") == "long enough\\ta\\nb\\rC:\\\\N");
  CHECK(split_row("\t\\N\tNULL\t\\\\N\n") == TextRow{"", std::nullopt, "NULL", "\\N"});
}

TEST_CASE("any bytes survive a row") {
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    std::string field(random() % 40, '\0');
    for (char& byte : field)
      byte = random() % 4 == 0 ? "\t\n\\N"[random() % 4] : static_cast<char>(random());
    REQUIRE(split_row(escaped(field) + "\t" + escaped(field) + "\n") == TextRow{field, field});
  }
}

}  // namespace
}  // namespace rowlift::sql
