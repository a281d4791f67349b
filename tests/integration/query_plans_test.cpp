// The work that a load gives the destination, in rows read and not in time.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("statistics of an empty table do not make a merge scan it for each row", "[plans]") {
  constexpr int kRows = 600;
  Sandbox box(EACH(engines(Family::mysql)));
  const Task dated = history().with("effective_date_from", "changed");
  const Task task = GENERATE_COPY(upsert(), upsert().with("delete_missing", "true"), history(),
                                  dated, dated.with("expire_missing", "true"));
  INFO(task.yaml());
  box.source.create("id int PRIMARY KEY, name varchar(9), changed datetime");
  box.destination.run(box.rowlift({"ddl", box.file(task)}).out);
  box.destination.run("ALTER TABLE items STATS_AUTO_RECALC = 0; ANALYZE TABLE items");
  box.destination.run("CREATE TABLE work (rows_read bigint)");
  box.source.generate(kRows, "n, 'old', '2024-01-01'");
  REQUIRE_THAT(box.run(task), Commits("read 600, inserted 600"));

  // The server then counts on the stored statistics alone, as after a restart.
  box.destination.run("FLUSH TABLES items");
  box.source.run("DELETE FROM items WHERE id = 1");
  box.source.run("UPDATE items SET name = 'new', changed = '2024-02-01'");
  const std::string status =
      box.destination.server().is_mariadb() ? "information_schema" : "performance_schema";
  box.run(task.with("post_sql", "INSERT INTO work SELECT SUM(variable_value) FROM " + status +
                                    ".session_status WHERE variable_name LIKE 'Handler_read%'"));

  CHECK(box.destination.count("name = 'new'") == kRows - 1);
  const long rows_read = box.destination.number("SELECT rows_read FROM work");
  CHECK(rows_read > kRows);
  CHECK(rows_read < 100 * kRows);
}

}  // namespace
}  // namespace rowlift::test
