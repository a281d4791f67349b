#include "task/schedule/backoff.h"

#include <algorithm>
#include <random>

#include "report/log.h"
#include "report/secrets.h"

namespace rowlift {

bool Backoff::waits_after(const Error& error) {
  using namespace std::chrono_literals;
  const int failed = static_cast<int>(failures_.size());
  // At first the lock is another run's. Later it may be that of an attempt whose session lingers.
  const bool may_pass = error.code() == ErrorCode::locked ? failed > 0 : is_retryable(error.code());
  if (failed >= retries_ || !may_pass || cancellation_.signal() != 0) return false;

  const std::chrono::milliseconds longest = std::min(600ms * (1 << std::min(failed, 7)), 60'000ms);
  // Runs that failed together must not come back together.
  const auto pause = longest - longest * static_cast<int>(std::random_device()() % 40) / 100;
  failures_.push_back("attempt " + std::to_string(failed + 1) +
                      " failed: " + redacted(error.what()));
  log::info(subject_ + ": " + failures_.back() + "; trying again in " +
            std::to_string(pause.count()) + " ms");
  cancellation_.sleep_for(pause);
  return true;
}

}  // namespace rowlift
