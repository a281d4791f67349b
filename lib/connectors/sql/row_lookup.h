#pragma once

#include <optional>
#include <vector>

#include "connector/change_sink.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// As Target::read_stored().
std::vector<std::optional<TextRow>> look_up(Session& session, const Dialect& dialect,
                                            const TargetLayout& layout, const RowLookup& lookup);

}  // namespace rowlift::sql
