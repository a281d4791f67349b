#include "connectors/kafka/registry.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/json_reader.h"
#include "net/uri.h"

namespace rowlift::kafka {
namespace {

constexpr long kRegistrySilentSeconds = 60;
constexpr size_t kMostReferences = 200;
constexpr const char* kRegistryHint = "Check source.schemaRegistry.";

http::Server registry_at(const Endpoint& address, std::string& base_path) {
  const Uri uri = Uri::parse(address.uri, kRegistryHint);
  base_path = uri.base_path;
  return {.name = "the schema registry",
          .origin = uri.origin,
          .key = "source.schemaRegistry",
          .advice = "The usual port is 8081.",
          .ca = uri.parameters.empty() ? "" : uri.parameters.front().second,
          .user = uri.user,
          .password = address.password.value_or(""),
          .silent_seconds = kRegistrySilentSeconds};
}

// The registry's own code for a schema that it lacks. Any other 404 may be a wrong address.
bool says_no_such_schema(const std::string& body) {
  try {
    return JsonReader().read(body).text_at("error_code") == "40403";
  } catch (const Undecodable&) {
    return false;
  }
}

}  // namespace

Registry::Registry(const Endpoint& address, Cancellation& cancellation)
    : connection_(registry_at(address, base_path_)),
      subscription_(cancellation, [this](bool /*cut*/) { connection_.interrupt(); }) {}

const Schema& Registry::find(uint32_t id) {
  if (const auto found = entries_.find(id); found != entries_.end()) return *found->second->schema;
  auto entry = std::make_unique<Entry>();
  std::set<std::string> added;
  try {
    entry->schema = &add("/schemas/ids/" + std::to_string(id), entry->set, added);
  } catch (const Undecodable& fault) {
    throw Undecodable("it names schema " + std::to_string(id) + ", and " + fault.reason);
  }
  return *(entries_[id] = std::move(entry))->schema;
}

const Schema& Registry::add(const std::string& path, SchemaSet& set, std::set<std::string>& added) {
  const std::string body = fetch(path);
  JsonReader reply_reader;
  const Datum* reply = nullptr;
  try {
    reply = &reply_reader.read(body);
  } catch (const Undecodable&) {
  }
  if (reply == nullptr || reply->text_at("schema").empty()) {
    throw Error(ErrorCode::query_failed,
                connection_.origin() + " answered GET " + base_path_ + path + " with no schema",
                kRegistryHint);
  }
  if (const std::string_view type = reply->text_at("schemaType"); !type.empty() && type != "AVRO") {
    throw Undecodable("that is of the type " + excerpt(type) + ", not Avro");
  }
  if (const Datum* references = reply->find("references")) {
    for (const Datum* at = references->first(); at != references->past(); at = at->past()) {
      const std::string other = "/subjects/" + percent_encoded(at->text_at("subject")) +
                                "/versions/" + percent_encoded(at->text_at("version"));
      if (added.size() >= kMostReferences) throw Undecodable("that refers to too many others");
      if (added.insert(other).second) add(other, set, added);
    }
  }
  JsonReader schema_reader;
  return set.add_avro(schema_reader.read(reply->text_at("schema")));
}

std::string Registry::fetch(const std::string& path) {
  http::Reply reply = connection_.send({.target = base_path_ + path});
  if (reply.status == 200) return std::move(reply.body);
  if (reply.status == 404 && says_no_such_schema(reply.body)) {
    throw Undecodable("the registry has no such schema");
  }
  const std::string message = "the schema registry at " + connection_.origin() + " answered GET " +
                              base_path_ + path + " with status " + std::to_string(reply.status);
  if (reply.status == 401 || reply.status == 403) {
    throw Error(ErrorCode::access_denied, message,
                "Check the user and the password in source.schemaRegistry.");
  }
  if (reply.status >= 500 || reply.status == 408 || reply.status == 429) {
    throw Error(ErrorCode::connection_lost, message, "Check that the registry is running.");
  }
  throw Error(ErrorCode::query_failed, message, kRegistryHint);
}

}  // namespace rowlift::kafka
