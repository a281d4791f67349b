#include "harness/sandbox.h"

namespace rowlift::test {

Sandbox::Sandbox(const Route& route, const std::string& database_options)
    : source(route.from, database_options),
      destination(route.to, database_options),
      route_(Catch::MessageBuilder("route", {__FILE__, __LINE__}, Catch::ResultWas::Info)
             << route.from.name << " -> " << route.to.name) {}

void Sandbox::create(const std::string& source_columns, const std::string& destination_columns) {
  source.create(source_columns);
  destination.create(destination_columns);
}

std::string Sandbox::file(const Task& task, const std::string& name) const {
  return write(name, task.with_default("source.uri", source.uri())
                         .with_default("destination.uri", destination.uri())
                         .yaml());
}

Strings Sandbox::rejects(const Outcome& outcome) const {
  return split(read(outcome["task"] + "." + outcome["run_id"] + ".rejects.jsonl"), "\n");
}

}  // namespace rowlift::test
