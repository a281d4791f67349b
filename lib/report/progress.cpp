#include "report/progress.h"

#include <cmath>

#include "report/log.h"

namespace rowlift {
namespace {

std::string clock_text(int64_t seconds) {
  const auto two_digits = [](int64_t part) { return std::to_string(100 + part % 60).substr(1); };
  return (seconds < 3600 ? std::to_string(seconds / 60)
                         : std::to_string(seconds / 3600) + ":" + two_digits(seconds / 60)) +
         ":" + two_digits(seconds);
}

}  // namespace

Progress::Progress(std::string subject, std::optional<int64_t> expected_rows)
    : subject_(std::move(subject)), expected_(expected_rows) {}

Progress::~Progress() { log::show_status(""); }

void Progress::reach(int64_t rows) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  const bool draws = log::is_watched();
  if (rows == 0 || now - shown_ < (draws ? 100ms : 10s)) return;
  shown_ = now;
  if (!draws) return log::info(subject_ + ": " + std::to_string(rows) + " rows read so far");
  const std::chrono::duration<double> elapsed = now - started_;
  log::show_status(progress_text(rows, expected_, elapsed.count()) + "  " + subject_);
}

std::string progress_text(int64_t rows, std::optional<int64_t> expected, double seconds) {
  constexpr int64_t kWidth = 16;
  const double rate = static_cast<double>(rows) / seconds;
  std::string text = with_thousands(rows) + " rows  " + with_thousands(std::llround(rate)) + "/s";
  if (!expected || rows > *expected) return text;
  std::string bar(kWidth * rows / *expected, '#');
  bar.resize(kWidth, '-');
  return "[" + bar + "] " + std::to_string(100 * rows / *expected) + "%  " + text + "  " +
         clock_text(std::llround(static_cast<double>(*expected - rows) / rate)) + " left";
}

std::string with_thousands(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace rowlift
