#include "core/failure_point.h"

namespace rowlift {

[[gnu::weak]] void reach_failure_point(std::string_view /*name*/) {}

}  // namespace rowlift
