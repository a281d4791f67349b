#pragma once

#include <catch2/catch.hpp>
#include <string>

#include "harness/database.h"
#include "harness/task.h"
#include "harness/workspace.h"

// Runs the rest of the test once for each element of a list: `Sandbox box(EACH(routes()))`.
#define EACH(...) GENERATE(from_range(__VA_ARGS__))

namespace rowlift::test {

// All that a test needs: an empty source, an empty destination and a folder for its files.
class Sandbox : public Workspace {
 public:
  explicit Sandbox(const Route& route, const std::string& database_options = "");
  // Two databases of one server.
  explicit Sandbox(const Server& server) : Sandbox(Route{server, server}) {}

  // Makes `items` on both sides.
  void create(const std::string& columns) { create(columns, columns); }
  void create(const std::string& source_columns, const std::string& destination_columns);

  // Writes the task, between these two databases unless it names others, and returns the file.
  std::string file(const Task& task, const std::string& name = "task.yaml") const;
  Call start(const Task& task) const { return launch({"run", file(task)}); }
  Outcome run(const Task& task) const { return start(task).finish(); }
  Outcome plan(const Task& task) const { return rowlift({"plan", file(task)}); }
  Outcome verify(const Task& task) const { return rowlift({"verify", file(task)}); }
  Outcome state(const std::string& action, const Task& task) const {
    return rowlift({"state", action, file(task)});
  }

  // The lines of the rejects file that the run wrote under its default name.
  Strings rejects(const Outcome& outcome) const;

  Database source;
  Database destination;

 private:
  Catch::ScopedMessage route_;  // Names the servers under every failed assertion.
};

}  // namespace rowlift::test
