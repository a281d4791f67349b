#pragma once

#include <vector>

#include "connector/change_source.h"

namespace rowlift {

// Two rows that shared a mirror's key would become one, and deleting either would remove both.
// Throws no_unique_index unless one of the source table's `indexes` rules that out.
void require_unique_key(const TableRequest& request, const std::vector<Index>& indexes);

}  // namespace rowlift
