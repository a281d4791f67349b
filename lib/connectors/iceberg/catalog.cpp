#include "connectors/iceberg/catalog.h"

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "net/uri.h"

namespace rowlift::iceberg {
namespace {

using nlohmann::json;

constexpr int kMostCommits = 10;
constexpr long kOk = 200;
constexpr long kNotFound = 404;
constexpr long kConflict = 409;

// A prefix may have several parts, and a catalog's own comes escaped.
std::string escaped_prefix(std::string_view prefix) {
  while (prefix.starts_with('/')) prefix.remove_prefix(1);
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  std::string escaped;
  for (const char c : prefix) {
    escaped += c == '/' || c == '%' || c == ':' ? std::string(1, c) : percent_encoded({&c, 1});
  }
  return escaped;
}

}  // namespace

Catalog::Catalog(const ConnectOptions& options)
    : client_(options), warehouse_(catalog_of(options).warehouse) {
  const std::string action = "give its configuration";
  const http::Reply reply = client_.get(
      "/v1/config" + (warehouse_.empty() ? "" : "?warehouse=" + percent_encoded(warehouse_)));
  if (reply.status != kOk) throw client_.error_of(reply, action);
  const json configuration = json::parse(reply.body, nullptr, false);
  if (!configuration.is_object()) throw client_.foreign_reply(action);

  // The first to set a key wins.
  settings_ = properties_in(configuration, "overrides");
  if (!catalog_of(options).prefix.empty()) settings_.emplace("prefix", catalog_of(options).prefix);
  settings_.merge(properties_in(configuration, "defaults"));
  settings_.emplace("namespace-separator", "%1F");
  const std::string prefix = escaped_prefix(settings_["prefix"]);
  root_ = prefix.empty() ? "/v1" : "/v1/" + prefix;
  separator_ = escaped_prefix(settings_["namespace-separator"]);
}

std::string Catalog::tables_path(const std::string& name_space) const {
  return root_ + "/namespaces/" + join(split(name_space, '.'), separator_, percent_encoded) +
         "/tables";
}

std::string Catalog::path_of(const TableName& name) const {
  return tables_path(name.schema) + "/" + percent_encoded(name.name);
}

std::string Catalog::address_of(const TableName& name) const {
  return client_.address().origin + client_.address().path + path_of(name);
}

Table Catalog::parse(const TableName& name, const http::Reply& reply, Properties settings) const {
  try {
    return Table::parse(name, json::parse(reply.body), std::move(settings));
  } catch (const std::exception&) {
    throw client_.foreign_reply("describe " + name.display());
  }
}

std::optional<Table> Catalog::find(const TableName& name) {
  const http::Reply reply = client_.get(path_of(name));
  if (reply.status == kNotFound) return {};
  if (reply.status != kOk) throw client_.error_of(reply, "describe " + name.display());
  return parse(name, reply, settings_);
}

Table Catalog::load(const TableName& name) {
  if (std::optional<Table> table = find(name)) return std::move(*table);
  throw Error(ErrorCode::destination_reset, name.display() + " was dropped while the pipeline ran",
              "Run `rowlift state reset`, so that the next run takes a new snapshot.");
}

void Catalog::create_namespace(const std::string& name_space) {
  std::vector<std::string> levels;
  for (const std::string_view level : split(name_space, '.')) {
    levels.emplace_back(level);
    const std::string path = root_ + "/namespaces";
    if (client_.get(path + "/" + join(levels, separator_, percent_encoded)).status == kOk) continue;
    const http::Reply reply =
        client_.post(path, json{{"namespace", levels}, {"properties", json::object()}}.dump());
    if (reply.status == kOk || reply.status == kConflict) continue;
    throw client_.error_of(reply, "create the namespace " + join(levels, "."));
  }
}

void Catalog::create(const TableName& name, const json& request) {
  create_namespace(name.schema);
  const http::Reply reply = client_.post(tables_path(name.schema), request.dump());
  if (reply.status == kOk) return;
  if (reply.status != kConflict) throw client_.error_of(reply, "create " + name.display());
  throw Error(ErrorCode::transaction_conflict,
              name.display() + " was created by someone else at the same moment",
              "Run the pipeline again.");
}

Table Catalog::revise(const TableName& name, const std::function<json(const Table&)>& propose) {
  std::optional<Error> failure;
  for (int attempt = 1;; client_.pause(attempt++)) {
    Table table = load(name);
    json proposal = propose(table);
    if (proposal.is_null()) return table;
    if (attempt > kMostCommits) throw Error(*failure);
    proposal["requirements"].push_back({{"type", "assert-table-uuid"}, {"uuid", table.uuid}});
    proposal["identifier"] = {{"namespace", split(name.schema, '.')}, {"name", name.name}};

    http::Reply reply;
    try {
      reply = client_.post(path_of(name), proposal.dump());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::connection_lost) throw;
      failure = error;
      continue;
    }
    if (reply.status == kOk) return parse(name, reply, std::move(table.storage_settings));
    failure = client_.error_of(reply, "commit to " + name.display());
    if (reply.status == kConflict) {
      failure = Error(ErrorCode::transaction_conflict, failure->what(),
                      "Another writer keeps changing the table; try later.");
    } else if (!is_passing(reply.status)) {
      throw Error(*failure);
    }
  }
}

}  // namespace rowlift::iceberg
