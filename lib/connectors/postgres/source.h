#pragma once

#include <memory>

#include "connector/source.h"

namespace rowlift::postgres {

std::unique_ptr<Source> connect_source(const ConnectOptions& options);

}  // namespace rowlift::postgres
