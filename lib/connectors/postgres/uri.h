#pragma once

#include <optional>
#include <string>

#include "core/endpoint.h"

namespace rowlift::postgres {

// The URI under a scheme that libpq knows.
std::string libpq_uri(const Endpoint& endpoint);

// Says what libpq finds wrong with the URI, without quoting it.
std::optional<std::string> check_uri(const Endpoint& endpoint);

}  // namespace rowlift::postgres
