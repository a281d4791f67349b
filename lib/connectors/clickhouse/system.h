#pragma once

#include "connector/system.h"

namespace rowlift::clickhouse {

System system();

}  // namespace rowlift::clickhouse
