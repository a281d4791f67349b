#include "authoring/init.h"

#include <algorithm>

#include "authoring/draft.h"
#include "config/problem.h"
#include "config/sql_text.h"
#include "config/task_spec.h"
#include "config/uri.h"
#include "core/error.h"
#include "registry/registry.h"

namespace rowlift {
namespace {

template <typename Read>
auto read_option(const std::string& option, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_file) throw;
    throw Error(ErrorCode::usage, option + " " + error.what(), error.hint());
  }
}

struct GivenServer {
  GivenServer(const std::string& written, const std::string& password_variable) {
    const config::Expansion uri = config::expand_variables(written, config::process_environment);
    for (const config::Expansion::Piece& piece : uri.pieces) {
      if (piece.unset) config::refuse("needs the variable " + piece.variable, "set it");
    }
    endpoint = config::parse_endpoint(config::join_uri(uri));
    if (const auto fault = engine_for(endpoint.scheme).check_uri(endpoint)) {
      config::refuse("is not valid: " + *fault, "write scheme://user@host:port/database");
    }
    // Only a variable that stands for the whole URI is sure to keep its password out of the file.
    const bool is_variable =
        uri.pieces.size() == 3 && written == "${" + uri.pieces[1].variable + "}";
    if (!endpoint.password) endpoint.password = config::process_environment(password_variable);
    side = {is_variable ? written : endpoint.uri,
            is_variable ? config::process_environment(password_variable).has_value()
                        : endpoint.password.has_value()};
  }

  Endpoint endpoint;
  DraftSide side;
};

std::vector<TableName> chosen_tables(Source& source, const std::vector<std::string>& patterns) {
  std::vector<TableName> chosen;
  const auto add = [&](const TableName& table) {
    if (std::ranges::count(chosen, table) == 0) chosen.push_back(table);
  };
  for (const std::string& pattern : patterns) {
    const TableName wanted =
        read_option("--table", [&] { return config::parse_table_name(pattern); });
    if (!config::has_wildcard(pattern)) {
      add(wanted);
      continue;
    }
    const size_t before = chosen.size();
    for (const std::string& name : source.list_tables(wanted.schema).tables) {
      if (matches_pattern(wanted.name, name) && !name.starts_with("_rowlift"))
        add({wanted.schema, name});
    }
    if (chosen.size() == before) {
      throw Error(ErrorCode::table_not_found, "source: no table matches " + wanted.display(),
                  "Check the URI's database, or name a schema, as in --table 'sales.*'.");
    }
  }
  return chosen;
}

}  // namespace

std::string propose_task_file(const InitRequest& request, Cancellation& cancellation) {
  const GivenServer from =
      read_option("--source", [&] { return GivenServer(request.source_uri, "SOURCE_PASSWORD"); });
  const GivenServer to = read_option("--destination", [&] {
    return GivenServer(request.destination_uri, "DESTINATION_PASSWORD");
  });
  const auto source =
      engine_for(from.endpoint.scheme)
          .connect_source({.endpoint = from.endpoint, .cancellation = &cancellation});
  const auto destination =
      engine_for(to.endpoint.scheme)
          .connect_destination({.endpoint = to.endpoint, .cancellation = &cancellation});

  std::vector<DraftTable> tables;
  for (const TableName& name :
       chosen_tables(*source, request.tables.empty() ? Names{"*"} : request.tables)) {
    tables.push_back(
        {name, source->sibling()->describe({name}), destination->describe({"", name.name}).exists});
  }
  return draft_task_file(from.side, to.side, tables);
}

}  // namespace rowlift
