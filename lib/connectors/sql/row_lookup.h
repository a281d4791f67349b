#pragma once

#include <optional>
#include <vector>

#include "connector/destination.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// As Target::read_stored().
std::vector<std::optional<TextRow>> look_up(Session& session, const Dialect& dialect,
                                            const WritePlan& plan, const RowLookup& lookup);

}  // namespace rowlift::sql
