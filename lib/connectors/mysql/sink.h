#pragma once

#include <memory>

#include "connector/change_sink.h"

namespace rowlift::mysql {

std::unique_ptr<ChangeSink> connect_sink(const ConnectOptions& options);

}  // namespace rowlift::mysql
