#pragma once

#include <memory>

#include "engine/source.h"

namespace rowlift::mysql {

std::unique_ptr<Source> connect_source(const ConnectOptions& options);

}  // namespace rowlift::mysql
