#pragma once

#include "connector/system.h"

namespace rowlift::postgres {

System system();

}  // namespace rowlift::postgres
