#pragma once

#include "core/error.h"

namespace rowlift {

// Another live process has committed to a target. To connect again would only take it back.
class Superseded : public Error {
 public:
  Superseded(const std::string& message, std::string hint)
      : Error(ErrorCode::locked, message, std::move(hint)) {}
};

}  // namespace rowlift
