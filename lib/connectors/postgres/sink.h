#pragma once

#include <memory>

#include "connector/change_sink.h"

namespace rowlift::postgres {

std::unique_ptr<ChangeSink> connect_sink(const ConnectOptions& options);

}  // namespace rowlift::postgres
