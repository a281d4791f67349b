#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace rowlift {

// Shows how far a read has come: as a bar on a terminal, and else as a line of log now and then.
class Progress {
 public:
  Progress(std::string subject, std::optional<int64_t> expected_rows);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void reach(int64_t rows);

 private:
  using Clock = std::chrono::steady_clock;

  std::string subject_;
  std::optional<int64_t> expected_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

// "[####------] 40%  400,000 rows  200,000/s  0:03 left". An estimate that was passed is left out.
std::string progress_text(int64_t rows, std::optional<int64_t> expected, double seconds);

std::string with_thousands(int64_t number);

}  // namespace rowlift
