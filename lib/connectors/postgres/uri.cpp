#include "connectors/postgres/uri.h"

#include <libpq-fe.h>

#include "core/text.h"

namespace rowlift::postgres {

std::string libpq_uri(const Endpoint& endpoint) {
  return "postgresql" + endpoint.uri.substr(endpoint.uri.find("://"));
}

std::optional<std::string> check_uri(const Endpoint& endpoint) {
  char* message = nullptr;
  PQconninfoOption* options = PQconninfoParse(libpq_uri(endpoint).c_str(), &message);
  if (options != nullptr) {
    PQconninfoFree(options);
    return {};
  }
  // libpq ends its messages with the offending text, which may be a stray part of a password.
  const std::string_view said = message != nullptr ? message : "out of memory";
  std::string problem(trim(said.substr(0, said.find_first_of(":\""))));
  PQfreemem(message);
  return problem;
}

}  // namespace rowlift::postgres
