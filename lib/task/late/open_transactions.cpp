#include "task/late/open_transactions.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace rowlift {
namespace {

// A server may renew its list of transactions only after a tenth of a second with no reader.
constexpr std::chrono::milliseconds kBetweenLooks{110};
constexpr int kFurtherLooks = 2;

OpenTransactions look_at(Source& source, bool watermark_is_time) {
  const SourceActivity activity = source.activity();
  OpenTransactions open{.sees_all = activity.sees_all,
                        .is_stale = activity.is_stale,
                        .oldest = activity.oldest,
                        .next = activity.next};
  for (const OpenTransaction& transaction : activity.open) {
    if (watermark_is_time && transaction.age && !transaction.writes_source) {
      open.greatest_age = std::max(open.greatest_age, *transaction.age);
    } else {
      open.ids.push_back(transaction.id);
    }
  }
  return open;
}

}  // namespace

OpenTransactions OpenTransactions::watch(Source& source, bool watermark_is_time) {
  OpenTransactions open = look_at(source, watermark_is_time);
  for (int look = 0; look < kFurtherLooks; ++look) {
    if (open.ids.empty() && open.oldest >= open.next && !open.is_stale) break;
    std::this_thread::sleep_for(kBetweenLooks);
    const OpenTransactions later = look_at(source, watermark_is_time);
    if (later.is_stale) continue;
    if (open.is_stale) {
      open = later;
      continue;
    }
    std::erase_if(open.ids, [&](const std::string& id) { return !contains(later.ids, id); });
    open.is_busy = later.ids.size() > open.ids.size();
    open.oldest = later.oldest;
  }
  return open;
}

bool OpenTransactions::have_ended(const LateWindow::PendingStart& start) const {
  if (is_stale && !start.transactions.empty()) return false;
  return oldest >= start.next_transaction &&
         std::ranges::none_of(start.transactions,
                              [&](const std::string& id) { return contains(ids, id); });
}

}  // namespace rowlift
