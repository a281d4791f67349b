// Adding to a rejects file that a crash or an editor has left in some state.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

struct OneReject : Sandbox {
  OneReject() : Sandbox(postgres()) {
    create("id text", "id int");
    source.insert("('1'), ('x')");
  }

  Outcome add_to(const std::string& content) const {
    write("rejects", content);
    return run(append().skipping().with("rejects_file", "rejects"));
  }

  // Requires that the file ends with the new line, and returns what comes before that.
  std::string kept_of(const std::string& content) const {
    REQUIRE_THAT(add_to(content), Commits("read 2, inserted 1, failed 1"));
    const std::string text = read("rejects");
    const std::string added = split(text, "\n").back();
    REQUIRE(json_at(added, "values/id") == "x");
    return text.substr(0, text.size() - added.size() - 1);
  }
};

TEST_CASE_METHOD(OneReject, "a line that a crash cut short leaves the rejects file",
                 "[skip][rejects_file]") {
  const std::string zeros(9, '\0');
  for (const std::string& cut :
       Strings{"{", R"({"row":12)", R"({"key":{"id":"7"})", R"({"a":nu)", "{\"a\":\"\xC3",
               "{\"a\":\"b" + zeros, "{" + zeros, zeros}) {
    CAPTURE(cut);
    CHECK(kept_of("{\"row\":1}\n" + cut) == "{\"row\":1}\n");
    CHECK(kept_of(cut).empty());
  }
}

TEST_CASE_METHOD(OneReject, "a rejects file loses nothing that an editor saved",
                 "[skip][rejects_file]") {
  for (const std::string saved : {R"({"row":1})", "{\"row\":1}\r{\"row\":2}\r",
                                  R"({"row":1} # corrected)", "{\"name\":\"Andr\xE9\"}", "notes"})
    CHECK(kept_of(saved) == saved + "\n");

  destination.run("DELETE FROM items");
  for (const std::string encoding : {"UTF-16", "UTF-16LE", "UTF-16BE"}) {
    const std::string saved = shell(R"(printf '{"row":1}\n{"row":2}' | iconv -t )" + encoding).out;
    CHECK_THAT(add_to(saved), Fails("io_error", {"UTF-16"}));
    CHECK(read("rejects") == saved);
  }
  CHECK(destination.count() == 0);
}

TEST_CASE_METHOD(OneReject, "--quiet says that rows were rejected", "[skip][logs]") {
  const Outcome outcome = rowlift({"run", "--quiet", "--partial-ok", "--report", "report",
                                   file(append().skipping().with("rejects_file", "left_out"))});
  CHECK_THAT(outcome, Exits(0, {"1 rejected", "left_out"}));
  CHECK(split(outcome.err, "\n").size() == 1);
}

}  // namespace
}  // namespace rowlift::test
