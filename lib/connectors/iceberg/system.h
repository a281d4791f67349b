#pragma once

#include "connector/system.h"

namespace rowlift::iceberg {

System system();

}  // namespace rowlift::iceberg
