#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connector/change_source.h"
#include "connectors/kafka/options.h"

namespace rowlift::kafka {

// librdkafka fetches no more once it holds this much.
inline constexpr size_t kQueuedMessages = 100'000;
inline constexpr size_t kQueuedBytes = size_t{16} << 20;

// Whether this librdkafka can be told how soon to look at a full queue again.
bool has_queue_backoff();

std::string brokers_of(const Endpoint& endpoint);

// librdkafka's properties. They may hold the password.
std::vector<std::pair<std::string, std::string>> client_settings(
    const ChangeSourceOptions& options);

}  // namespace rowlift::kafka
