#pragma once

#include <memory>

#include "connector/destination.h"
#include "connector/source.h"

namespace rowlift::mysql {

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options);

}  // namespace rowlift::mysql
