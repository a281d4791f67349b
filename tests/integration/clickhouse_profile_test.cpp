#include <csignal>

#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

// scripts/lib/servers.sh makes a user for each profile.
class ProfileBox : public PipelineBox {
 public:
  ProfileBox() : PipelineBox({postgres(), clickhouse()}) {
    create("id int PRIMARY KEY, name text");
    tables = change_log();
  }

  std::string file_for(const std::string& user) const {
    return write("profile.yaml", replace_all(read(file()), "//loader:", "//" + user + ":"));
  }
  Outcome catch_up_as(const std::string& user) const {
    return rowlift({"run", "--until-caught-up", file_for(user)});
  }
};

TEST_CASE_METHOD(ProfileBox, "an insert that fails after a progress header is not a success",
                 "[clickhouse][profile]") {
  REQUIRE_THAT(catch_up_as("progress"), Streams());
  // With few rows the server may fail before it has sent a header.
  source.generate(100'000, "n, 'a'");
  in_sink("ALTER TABLE log ADD CONSTRAINT slow_refusal CHECK sleep(0.3) = 1");
  CHECK_THAT(catch_up_as("progress"), Stops("query_failed", {"slow_refusal"}));

  in_sink("ALTER TABLE log DROP CONSTRAINT slow_refusal");
  REQUIRE_THAT(catch_up_as("progress"), Streams());
  CHECK(in_sink("SELECT count(), uniqExact(id) FROM log") == "100000|100000");
}

TEST_CASE_METHOD(ProfileBox, "a block lands once though the profile turns deduplication off",
                 "[clickhouse][profile]") {
  REQUIRE_THAT(catch_up_as("no_tokens"), Streams());
  source.insert("(1, 'a'), (2, 'b')");
  in_sink(
      "ALTER TABLE _rowlift_pipelines ADD CONSTRAINT crash CHECK kind = 'writer' OR "
      "position(value, '\"block\":') > 0");
  REQUIRE_THAT(catch_up_as("no_tokens"), Stops("query_failed", {"crash"}));
  REQUIRE(logged("id") == "1; 2");

  in_sink("ALTER TABLE _rowlift_pipelines DROP CONSTRAINT crash");
  REQUIRE_THAT(catch_up_as("no_tokens"), Streams());
  CHECK(logged("id") == "1; 2");
}

TEST_CASE_METHOD(ProfileBox, "an insert that a table makes asynchronous is waited for",
                 "[clickhouse][profile]") {
  REQUIRE_THAT(catch_up_as("no_tokens"), Streams());
  source.insert("(1, 'a')");
  in_sink("ALTER TABLE log MODIFY SETTING async_insert = 1");
  in_sink("ALTER TABLE log ADD CONSTRAINT late_refusal CHECK id < 0");
  CHECK_THAT(catch_up_as("no_tokens"), Stops("query_failed", {"late_refusal"}));

  in_sink("ALTER TABLE log DROP CONSTRAINT late_refusal");
  REQUIRE_THAT(catch_up_as("no_tokens"), Streams());
  CHECK(logged("id") == "1");
}

TEST_CASE_METHOD(ProfileBox, "an insert that runs out of time is not a success",
                 "[clickhouse][profile]") {
  REQUIRE_THAT(catch_up(), Streams());
  source.insert("(1, 'a')");
  in_sink("ALTER TABLE log ADD CONSTRAINT slow CHECK sleep(1.5) = 0");
  Following pipeline(*this, file_for("breaks"));
  pipeline.wait_for_log({"TIMEOUT_EXCEEDED"});
  pipeline.stop(SIGKILL);

  in_sink("ALTER TABLE log DROP CONSTRAINT slow");
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(logged("id") == "1");
}

TEST_CASE_METHOD(ProfileBox, "a profile that trims results does not hide a position",
                 "[clickhouse][profile]") {
  tables += mirror();
  source.insert("(1, 'a')");
  REQUIRE_THAT(catch_up_as("previews"), Streams("snapshot 1"));
  source.insert("(2, 'b')");
  REQUIRE_THAT(catch_up_as("previews"), Streams("inserted 1"));
  CHECK(logged("id, name") == "1|a; 2|b");
  CHECK(mirrored("id, name") == "1|a; 2|b");
}

}  // namespace
}  // namespace rowlift::test
