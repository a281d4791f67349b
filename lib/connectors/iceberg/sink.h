#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connector/change_sink.h"

namespace rowlift::iceberg {

// Says what is wrong with a URI, without connecting and without quoting it.
std::optional<std::string> check_uri(const Endpoint& endpoint);

std::unique_ptr<ChangeSink> connect_sink(const SinkOptions& options);

}  // namespace rowlift::iceberg
