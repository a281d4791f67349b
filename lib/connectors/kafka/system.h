#pragma once

#include "connector/system.h"

namespace rowlift::kafka {

System system();

}  // namespace rowlift::kafka
