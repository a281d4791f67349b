#include "verify/matching.h"

#include <limits>

namespace rowlift {
namespace {

// Rows of one key and one side that found no equal. Only the first few are kept.
struct Unmatched {
  int64_t count = 0;
  std::vector<Fingerprint> first;

  void add(const Fingerprint& fingerprint) {
    if (first.size() <= Findings::kMostSamples) first.push_back(fingerprint);
    ++count;
  }
  void clear() {
    count = 0;
    first.clear();
  }
};

class Matcher {
 public:
  Matcher(const Comparison& comparison, Digest& source, Digest& destination, Verdict& verdict)
      : comparison_(comparison),
        source_(source),
        destination_(destination),
        wanted_(source.fingerprints()),
        found_(destination.fingerprints()),
        verdict_(verdict) {}

  void run() {
    while (wanted_.peek() != nullptr || found_.peek() != nullptr) {
      key_ = std::numeric_limits<uint64_t>::max();
      for (const Fingerprint* next : {wanted_.peek(), found_.peek()}) {
        if (next != nullptr) key_ = std::min(key_, next->key);
      }
      lacking_.clear();
      surplus_.clear();
      repeats_.clear();
      if (comparison_.one_row_per_key) {
        match_winner();
      } else {
        match_multisets();
      }
      report();
    }
  }

 private:
  bool has_key(const SortedFingerprints& side) const {
    return side.peek() != nullptr && side.peek()->key == key_;
  }

  static Fingerprint take(SortedFingerprints& side) {
    const Fingerprint taken = *side.peek();
    side.pop();
    return taken;
  }

  void match_multisets() {
    std::optional<uint64_t> matched;  // Equal rows come together, so the last one is enough.
    const auto add_surplus = [&] {
      const Fingerprint stored = take(found_);
      (stored.row == matched ? repeats_ : surplus_).add(stored);
    };
    while (has_key(wanted_) && has_key(found_)) {
      const auto order = wanted_.peek()->row <=> found_.peek()->row;
      if (std::is_lt(order)) {
        lacking_.add(take(wanted_));
      } else if (std::is_gt(order)) {
        add_surplus();
      } else {
        matched = take(wanted_).row;
        found_.pop();
      }
    }
    while (has_key(wanted_)) lacking_.add(take(wanted_));
    while (has_key(found_)) add_surplus();
  }

  // Among source rows of the greatest rank, the order of reading decides, so any of them will do.
  void match_winner() {
    std::optional<Fingerprint> stored;
    if (has_key(found_)) stored = take(found_);
    while (has_key(found_)) (has_key(wanted_) ? repeats_ : surplus_).add(take(found_));
    std::optional<Fingerprint> winner;
    while (has_key(wanted_)) {
      const Fingerprint rival = take(wanted_);
      const auto order = winner ? source_.note(rival).rank <=> source_.note(*winner).rank
                                : std::strong_ordering::greater;
      const bool is_stored = stored && stored->row == rival.row;
      if (std::is_gt(order) || (std::is_eq(order) && is_stored)) winner = rival;
    }
    if (winner && stored && winner->row == stored->row) return;
    if (winner) lacking_.add(*winner);
    if (stored) surplus_.add(*stored);
  }

  void report() {
    const auto pairs = static_cast<size_t>(std::min(lacking_.count, surplus_.count));
    verdict_.differing.count += static_cast<int64_t>(pairs);
    for (size_t at = 0; at < std::min(pairs, lacking_.first.size()); ++at) {
      report_columns(source_.note(lacking_.first[at]), destination_.note(surplus_.first[at]));
    }
    report_rest(lacking_, pairs, source_, verdict_.missing);
    report_rest(surplus_, pairs, destination_, verdict_.extra);
    report_rest(repeats_, 0, destination_, verdict_.extra);
    report_rest(repeats_, 0, destination_, verdict_.repeated);
  }

  void report_columns(const Digest::Note& wanted, const Digest::Note& found) {
    Names columns;
    for (size_t at = 0; at < comparison_.columns.size(); ++at) {
      if (wanted.column_hashes[at] == found.column_hashes[at]) continue;
      ++verdict_.differing_columns[columns.emplace_back(comparison_.columns[at].name)];
    }
    if (has_room(verdict_.differing)) verdict_.differing.samples.push_back({wanted.shown, columns});
  }

  static void report_rest(const Unmatched& rows, size_t paired, const Digest& side,
                          Findings& findings) {
    findings.count += rows.count - static_cast<int64_t>(paired);
    if (paired < rows.first.size() && has_room(findings)) {
      findings.samples.push_back({side.note(rows.first[paired]).shown});
    }
  }

  static bool has_room(const Findings& findings) {
    return findings.samples.size() < Findings::kMostSamples;
  }

  const Comparison& comparison_;
  Digest& source_;
  Digest& destination_;
  SortedFingerprints& wanted_;
  SortedFingerprints& found_;
  Verdict& verdict_;
  uint64_t key_ = 0;
  Unmatched lacking_;
  Unmatched surplus_;
  Unmatched repeats_;  // Further copies of a source row.
};

}  // namespace

void match_rows(const Comparison& comparison, Digest& source, Digest& destination,
                Verdict& verdict) {
  Matcher(comparison, source, destination, verdict).run();
}

}  // namespace rowlift
