#include "harness/conversions.h"

namespace rowlift::test {
namespace {

std::string describe(const Conversion& conversion) {
  return std::string(conversion.from) + " into " + conversion.to + ": " + conversion.values;
}

// Without NULL, a TIMESTAMP of older MySQL servers would default to NOT NULL.
std::string column(const std::string& name, const char* type) {
  return ", " + name + " " + type + " NULL";
}

void create_for(Sandbox& box, const Conversion& conversion) {
  box.create("id int PRIMARY KEY" + column("payload", conversion.from),
             "id int PRIMARY KEY" + column("payload", conversion.to));
}

// One statement for each, since PostgreSQL gives all the literals of a VALUES list one type.
std::string insert_value(size_t id, const std::string& column_name, const std::string& literal) {
  return "INSERT INTO items (id, " + column_name + ") VALUES (" + std::to_string(id) + ", " +
         literal + ");\n";
}

void check_arrival(Sandbox& box, const Conversion& conversion, long warnings) {
  INFO(describe(conversion));
  create_for(box, conversion);
  const Strings literals = split(conversion.values, "; ");
  std::string inserts = insert_value(0, "payload", "NULL");
  for (size_t i = 0; i < literals.size(); ++i)
    inserts += insert_value(i + 1, "payload", literals[i]);
  box.source.run(inserts);

  const Outcome outcome = box.run(append().with("on_precision_loss", warnings > 0 ? "round" : ""));
  CHECK_THAT(outcome, Commits());
  if (outcome.exit_status != 0) return;
  const std::string select =
      std::string("SELECT ") + conversion.shown + " FROM items WHERE id > 0 ORDER BY id";
  CHECK(box.destination.run(select) ==
        (conversion.expected != nullptr ? conversion.expected : box.source.run(select)));
  CHECK(box.destination.count("id = 0 AND payload IS NULL") == 1);
  CHECK(outcome.warnings_about("payload") == warnings);
}

// A table with a column for each conversion and a row for each value, whose other columns are NULL.
struct WideTable {
  WideTable(Sandbox& box, const Conversions& conversions) {
    std::string source_columns = "id int PRIMARY KEY";
    std::string inserts;
    for (const Conversion& conversion : conversions) {
      const std::string& name = names.emplace_back("c" + std::to_string(names.size()));
      source_columns += column(name, conversion.from);
      destination_columns += column(name, conversion.to);
      for (const std::string& literal : split(conversion.values, "; ")) {
        inserts += insert_value(++rows, name, literal);
      }
    }
    box.create(source_columns, "id int PRIMARY KEY" + destination_columns);
    box.source.run(inserts);
  }

  Strings names;
  std::string destination_columns;
  size_t rows = 0;
};

}  // namespace

void check_exact(Sandbox& box, const Conversions& conversions) {
  for (const Conversion& conversion : conversions) check_arrival(box, conversion, 0);
}

void check_rounded(Sandbox& box, const Conversions& conversions) {
  for (const Conversion& conversion : conversions) check_arrival(box, conversion, 1);
}

void check_refused(Sandbox& box, const Conversions& conversions) {
  for (const Conversion& conversion : conversions) {
    INFO(describe(conversion));
    create_for(box, conversion);
    box.source.run(insert_value(1, "payload", "NULL") +
                   insert_value(4242, "payload", split(conversion.values, "; ").front()));
    CHECK_THAT(box.run(upsert()), Fails("row_error", {"4242", "payload"}));
    CHECK(box.destination.count() == 0);
  }

  const WideTable table(box, conversions);
  box.source.run("INSERT INTO items (id) VALUES (0)");
  CHECK_THAT(box.run(append().skipping()),
             Commits("read " + std::to_string(table.rows + 1) + ", inserted 1, failed " +
                     std::to_string(table.rows)));
  CHECK(box.destination.rows("id") == "0");
}

void check_stable(Sandbox& box, const Conversions& conversions) {
  const WideTable table(box, conversions);
  const std::string rows = std::to_string(table.rows);
  const Commits inserts_all("read " + rows + ", inserted " + rows);
  const Commits changes_nothing("read " + rows + ", unchanged " + rows);
  const auto rounding = [](const Task& task) { return task.with("on_precision_loss", "round"); };

  CHECK_THAT(box.run(rounding(append())), inserts_all);
  CHECK_THAT(box.run(rounding(upsert())), changes_nothing);
  CHECK_THAT(box.verify(rounding(upsert())), Exits(0));

  box.destination.create("id int" + table.destination_columns);
  const Task versions =
      rounding(history()).with("tracked_columns", "[" + join(table.names, ", ") + "]");
  CHECK_THAT(box.run(versions), inserts_all);
  CHECK_THAT(box.run(versions), changes_nothing);
}

void check_all(Sandbox& box, const Direction& direction) {
  SECTION("arrive exactly") {
    for (const Conversions& conversions : direction.exact) check_exact(box, conversions);
  }
  SECTION("are rounded") { check_rounded(box, direction.rounded); }
  SECTION("are refused") { check_refused(box, direction.refused); }
  SECTION("stay unchanged") {
    for (const Conversions& conversions : direction.exact) check_stable(box, conversions);
    check_stable(box, direction.rounded);
  }
}

}  // namespace rowlift::test
