#pragma once

#include <memory>

#include "engine/destination.h"
#include "engine/source.h"

namespace rowlift::mysql {

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options);

}  // namespace rowlift::mysql
