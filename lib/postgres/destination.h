#pragma once

#include <memory>

#include "engine/destination.h"
#include "engine/source.h"

namespace rowlift::postgres {

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options);

}  // namespace rowlift::postgres
