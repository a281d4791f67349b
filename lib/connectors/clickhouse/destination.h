#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connector/destination.h"

namespace rowlift::clickhouse {

// Says what is wrong with a URI, without connecting and without quoting it.
std::optional<std::string> check_uri(const Endpoint& endpoint);

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options);

}  // namespace rowlift::clickhouse
