#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connector/change_source.h"

namespace rowlift::kafka {

// As SchemeInfo::check_uri.
std::optional<std::string> check_uri(const Endpoint& endpoint);

std::unique_ptr<ChangeSource> connect_change_source(const ChangeSourceOptions& options);

}  // namespace rowlift::kafka
