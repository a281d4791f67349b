#pragma once

#include <memory>

#include "connector/source.h"

namespace rowlift::mysql {

class Connection;

std::unique_ptr<Source> connect_source(const ConnectOptions& options);

// For a selection that a destination's transaction reads by itself. Holds what it reads, and throws
// if its columns no longer have the types of `planned`. Returns its zone, as zone_for() does.
std::string hold_selection(Connection& connection, const Selection& selection,
                           const std::vector<ColumnInfo>& planned);

}  // namespace rowlift::mysql
