#pragma once

#include <string>
#include <vector>

#include "core/cancellation.h"
#include "core/error.h"

namespace rowlift {

// Decides whether a failed attempt is made again, and waits before it is.
class Backoff {
 public:
  Backoff(std::string subject, int retries, const Cancellation& cancellation)
      : subject_(std::move(subject)), retries_(retries), cancellation_(cancellation) {}

  // False, at once, if `error` is final. A signal ends the wait early.
  bool waits_after(const Error& error);

  // A sentence for each attempt that was made again.
  const std::vector<std::string>& failures() const { return failures_; }

 private:
  std::string subject_;
  int retries_;
  const Cancellation& cancellation_;
  std::vector<std::string> failures_;
};

}  // namespace rowlift
