#pragma once

#include <memory>

#include "connector/change_source.h"

namespace rowlift::postgres {

std::unique_ptr<ChangeSource> connect_change_source(const ChangeSourceOptions& options);

}  // namespace rowlift::postgres
