#pragma once

#include <optional>
#include <vector>

#include "connectors/clickhouse/block.h"
#include "connectors/clickhouse/client.h"

namespace rowlift::clickhouse {

// As TableWrite::read_stored(), of a mirror whose stored position is `durable`.
std::vector<std::optional<TextRow>> look_up(Client& client, const WritePlan& plan,
                                            const VersionColumns& version, ChangeId durable,
                                            const RowLookup& lookup);

}  // namespace rowlift::clickhouse
