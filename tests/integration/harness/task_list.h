#pragma once

#include "harness/sandbox.h"

namespace rowlift::test {

// Writes list.yaml, whose tasks inherit the two databases, and returns its name.
inline std::string task_list_file(const Sandbox& box, const std::string& keys,
                                  const std::string& destination_table = "{table}") {
  return box.write("list.yaml", "source: {uri: '" + box.source.uri() + "'}\ndestination: {uri: '" +
                                    box.destination.uri() + "', table: '" + destination_table +
                                    "'}\n" + keys + "\n");
}

// As in "orders success, lines failed".
inline std::string statuses_in(const std::string& reports) {
  Strings statuses;
  for (const std::string& line : split(reports, "\n"))
    statuses.push_back(json_at(line, "task") + " " + json_at(line, "status"));
  return join(statuses, ", ");
}

}  // namespace rowlift::test
