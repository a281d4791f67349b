// Numbers with more decimal places than their column keeps.

#include "harness/conversions.h"

namespace rowlift::test {
namespace {

Task allowing_rounding(const Task& task) { return task.with("on_precision_loss", "round"); }

TEST_CASE("a decimal is rounded only under on_precision_loss: round", "[types][precision]") {
  Sandbox box(EACH(routes()));
  box.source.create("id int PRIMARY KEY, name decimal(10,4)");
  box.source.insert("(1, 1.2300), (2, 1.2345)");
  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    box.destination.create(id_column(mode) + ", name decimal(10,2)");
    CHECK_THAT(box.run(Task(mode)), Fails("row_error", {"1.2345", "name", "on_precision_loss"}));
    CHECK(box.destination.count() == 0);

    CHECK_THAT(box.run(allowing_rounding(Task(mode))), Commits() && WarnsOnce("rounded"));
    CHECK(box.destination.rows("id, name") == "1|1.23; 2|1.23");
    CHECK_THAT(box.verify(allowing_rounding(Task(mode))), Exits(0));
    CHECK(box.verify(Task(mode))["rows_differing"] == "1");
  }
}

TEST_CASE("no kind of value loses digits in a decimal", "[types][precision]") {
  Sandbox box(EACH(routes()));
  check_refused(box, {{"decimal(10,4)", "decimal(10,0)", "0.4949; -0.0001"},
                      {"double precision", "decimal(10,2)", "1.2345; 1e-30"},
                      {"text", "decimal(10,2)", "'1.2345'; '1e-3'"}});
  check_exact(box, {{"text", "decimal(10,2)", "'1.230000'", "1.23"},
                    {"double precision", "decimal(10,2)", "1.23", "1.23"}});

  // The noise in a float's last bit is no digit of the value.
  box.create("price double precision", "price decimal(10,2)");
  box.source.insert("(0.30000000000000004e0)");
  CHECK_THAT(box.run(append()), Commits() && WarnsOnce("rounded"));
  CHECK(box.destination.rows() == "0.30");
}

TEST_CASE("PostgreSQL's own types lose no digits either", "[types][precision]") {
  Sandbox box(postgres());
  box.destination.run("CREATE DOMAIN price AS numeric(10,2)");
  check_refused(box, {{"numeric(10,4)[]", "numeric(10,2)[]", "'{1,1.2345}'"},
                      {"float8[]", "numeric(10,2)[]", "'{1.2345}'"},
                      {"jsonb", "numeric(10,2)[]", "'[1.2345]'"},
                      {"numeric", "price", "1.2345"},
                      {"numeric", "money", "1.239"},
                      {"numeric[]", "money[]", "'{1.239}'"},
                      {"integer", "numeric(5,-2)", "1234"}});
  check_rounded(box, {{"numeric(10,4)[]", "numeric(10,2)[]", "'{1.2345}'", "{1.23}"}});
}

TEST_CASE("an interval loses no field that its column lacks", "[types][precision]") {
  Sandbox box(postgres());
  check_refused(box, {{"interval", "interval day", "'1 day 2 hours'"},
                      {"interval", "interval year", "'14 months'"},
                      {"interval", "interval year to month", "'1 month 1 day'"},
                      {"time", "interval hour to minute", "'10:00:30'"}});
  check_exact(box, {{"interval", "interval day", "'1 month 3 days'; '0'"},
                    {"interval", "interval year", "'24 months'"},
                    {"interval", "interval day to minute", "'1 day 02:03'"}});
}

TEST_CASE("a transform inside the database rounds no decimal unasked", "[transform][precision]") {
  Sandbox box(EACH(engines()));
  box.source.create("id int PRIMARY KEY, price decimal(10,4)");
  box.source.run("CREATE TABLE prices (id int PRIMARY KEY, price decimal(10,2))");
  const Task task = full_refresh().transform("SELECT id, price FROM items", "prices").in_database();
  box.source.insert("(1, 1.2300)");
  CHECK(box.run(task)["write_path"] == "in_database");

  box.source.insert("(2, 1.2345)");
  CHECK_THAT(box.run(task), Fails("row_error", {"1.2345"}));
  const Outcome outcome = box.run(allowing_rounding(task));
  CHECK_THAT(outcome, Commits() && WarnsOnce("rounded"));
  CHECK(outcome["write_path"] == "in_database");
  CHECK(box.source.run("SELECT price FROM prices") == "1.23; 1.23");
}

}  // namespace
}  // namespace rowlift::test
