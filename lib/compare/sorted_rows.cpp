#include "compare/sorted_rows.h"

#include <algorithm>

namespace rowlift {

void SortedRows::spill() {
  if (held_.empty()) return;
  std::sort(held_.begin(), held_.end());
  runs_.push_back({file_.size(), held_.size()});
  file_.append({reinterpret_cast<const char*>(held_.data()), held_.size() * sizeof(Leftover)});
  held_.clear();
}

void SortedRows::seal() {
  if (runs_.empty() && !held_.empty()) {
    std::sort(held_.begin(), held_.end());
    runs_.push_back({.loaded = std::move(held_)});
    return;
  }
  spill();
  held_.shrink_to_fit();
  run_window_ = most_ / (runs_.size() + 1) + 4;
  for (Run& run : runs_) load(run);
  std::make_heap(runs_.begin(), runs_.end());
}

void SortedRows::load(Run& run) const {
  run.loaded.resize(std::min(run.unread, run_window_));
  const size_t bytes = run.loaded.size() * sizeof(Leftover);
  file_.read(run.offset, {reinterpret_cast<char*>(run.loaded.data()), bytes});
  run.offset += bytes;
  run.unread -= run.loaded.size();
  run.taken = 0;
}

Leftover SortedRows::take() {
  std::pop_heap(runs_.begin(), runs_.end());
  Run& run = runs_.back();
  const Leftover row = run.first();
  if (++run.taken == run.loaded.size() && run.unread > 0) load(run);
  if (run.taken == run.loaded.size()) {
    runs_.pop_back();
  } else {
    std::push_heap(runs_.begin(), runs_.end());
  }
  return row;
}

}  // namespace rowlift
