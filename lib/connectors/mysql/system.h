#pragma once

#include "connector/system.h"

namespace rowlift::mysql {

System system();

}  // namespace rowlift::mysql
