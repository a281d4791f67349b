#include "verify/fingerprints.h"

#include <algorithm>

namespace rowlift {

void SortedFingerprints::spill() {
  if (held_.empty()) return;
  std::sort(held_.begin(), held_.end());
  runs_.push_back({file_.size(), held_.size()});
  file_.append({reinterpret_cast<const char*>(held_.data()), held_.size() * sizeof(Fingerprint)});
  held_.clear();
}

void SortedFingerprints::seal() {
  spill();
  held_.shrink_to_fit();
  run_window_ = most_ / (runs_.size() + 1) + 1;
  for (Run& run : runs_) load(run);
  std::make_heap(runs_.begin(), runs_.end());
}

void SortedFingerprints::load(Run& run) const {
  run.loaded.resize(std::min(run.unread, run_window_));
  const size_t bytes = run.loaded.size() * sizeof(Fingerprint);
  file_.read(run.offset, {reinterpret_cast<char*>(run.loaded.data()), bytes});
  run.offset += bytes;
  run.unread -= run.loaded.size();
  run.taken = 0;
}

void SortedFingerprints::pop() {
  std::pop_heap(runs_.begin(), runs_.end());
  Run& run = runs_.back();
  if (++run.taken == run.loaded.size()) {
    if (run.unread == 0) return runs_.pop_back();
    load(run);
  }
  std::push_heap(runs_.begin(), runs_.end());
}

}  // namespace rowlift
