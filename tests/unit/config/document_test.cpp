#include <catch2/catch.hpp>

#include "task_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit & 0xFF);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST_CASE_METHOD(TaskFolder, "a file saved on Windows means the same") {
  const std::u16string text =
      u"load_mode: append\r\nzero_dates: null\r\ndestination: {uri: 'mysql://db/x', table: t}\r\n"
      u"source:\r\n  uri: mysql://db/x\r\n  query: |\r\n    SELECT\r\n    'é€😀'\r\n";
  const std::string narrow =
      "load_mode: append\r\nzero_dates: null\r\ndestination: {uri: 'mysql://db/x', table: t}\r\n"
      "source:\r\n  uri: mysql://db/x\r\n  query: |\r\n    SELECT\r\n    'é€😀'\r\n";
  for (const std::string& bytes : {narrow, "\xEF\xBB\xBF" + narrow, "# caf\xE9\r\n" + narrow,
                                   utf16(u"\uFEFF" + text, false), utf16(u"\uFEFF" + text, true)}) {
    const TaskSpec loaded = spec(bytes);
    CHECK(loaded.source.selection.query == "SELECT\n'é€😀'");
    CHECK(loaded.errors.zero_dates_to_null);
  }
  CHECK_THAT(only_problem(utf16(text, false)), Contains("UTF-16 with a byte-order mark"));
  CHECK_THAT(only_problem(utf16(u"\uFEFFname: \xD800 x", false)), Contains("not valid UTF-16"));
}

TEST_CASE_METHOD(TaskFolder, "anchors, merges and document markers work") {
  const TaskSpec loaded = spec(R"(---
load_mode: append
source: &shop {uri: "mysql://db/shop", table: orders}
destination: {table: copy, <<: *shop}
---
)");
  CHECK(loaded.destination.endpoint.uri == "mysql://db/shop");
  CHECK(loaded.destination.table.name == "copy");
}

TEST_CASE_METHOD(TaskFolder, "a file that cannot be a task is one problem") {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 25; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    aliases += "k: &a" + std::to_string(level) + " [" + below + ", " + below + "]\n";
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "the file is empty"},
      {"# soon\n", "the file is empty"},
      {"- load_mode: append", "not a map of keys"},
      {"name: a\n---\nname: b", "3:1: a second YAML document"},
      {"```yaml\nname: a\n```", "Markdown code fence"},
      {"name:\u00A0a\nload_mode: append", "non-breaking space"},
      {",", "not valid YAML"},
      {"source:\n\ttable: t", "indent with spaces"},
      {"name: 'open\nload_mode: append\n", "close the quote"},
      {"tracked_columns: [${A}]", "put a value that holds ${...} in quotes"},
      {std::string("PK\3\4\0\0", 6), "is not text"},
      {"#" + std::string(size_t{1} << 20, 'x'), "larger than 1 MB"},
      {"a: " + std::string(40, '[') + std::string(40, ']'), "more than 32 levels"},
      {std::string(900'000, '['), "more than 32 levels"},
      {"a: &a [*a]", "inside its own anchor"},
      {aliases, "too many values"},
  };
  for (const auto& [yaml, expected] : cases) CHECK_THAT(only_problem(yaml), Contains(expected));
}

TEST_CASE_METHOD(TaskFolder, "a path that cannot be read still names the task") {
  const TaskFile file = load_task_file(folder / "absent.yaml", options);
  CHECK(file.name == "absent");
  CHECK_THAT(file.problems.at(0).display(), Contains("absent.yaml: the file cannot be read"));
  CHECK_THAT(load_task_file(folder, options).problems.at(0).message, Contains("Is a directory"));
}

}  // namespace
}  // namespace rowlift
