#pragma once

#include <catch2/catch.hpp>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "harness/text.h"

namespace rowlift::test {

// The counters that are neither 0 nor null, as "read 3, inserted 2, updated 1".
std::string list_counters(const std::function<long(const std::string&)>& value_of);

// What one call of the program left behind.
struct Outcome {
  int exit_status = 0;
  std::string out;
  std::string err;
  long peak_memory_mb = 0;

  // A value of the JSON on stdout, as `json_at` gives it.
  std::string operator[](const std::string& path) const { return json_at(out, path); }
  std::string counters() const;
  long warnings_about(const std::string& subject) const;
  std::string printed() const { return out + err; }
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// The run committed, its counters add up, and its status and exit status suit them.
class Commits : public Catch::MatcherBase<Outcome> {
 public:
  Commits() = default;
  explicit Commits(std::string counters) : counters_(std::move(counters)) {}

  bool match(const Outcome& outcome) const override;
  std::string describe() const override;

 private:
  std::optional<std::string> counters_;
};

// The run ended with this error and its exit status, and claims to have written nothing. The
// message and the hint hold every one of `mentions` between them.
class Fails : public Catch::MatcherBase<Outcome> {
 public:
  explicit Fails(std::string code, Strings mentions = {})
      : code_(std::move(code)), mentions_(std::move(mentions)) {}

  bool match(const Outcome& outcome) const override;
  std::string describe() const override;

 private:
  std::string code_;
  Strings mentions_;
};

// Exactly one warning mentions the subject.
class WarnsOnce : public Catch::MatcherBase<Outcome> {
 public:
  explicit WarnsOnce(std::string subject) : subject_(std::move(subject)) {}

  bool match(const Outcome& outcome) const override {
    return outcome.warnings_about(subject_) == 1;
  }
  std::string describe() const override { return "warns once about " + subject_; }

 private:
  std::string subject_;
};

// For the commands that print no report. Their output holds every one of `mentions`.
class Exits : public Catch::MatcherBase<Outcome> {
 public:
  explicit Exits(int status, Strings mentions = {})
      : status_(status), mentions_(std::move(mentions)) {}

  bool match(const Outcome& outcome) const override;
  std::string describe() const override;

 private:
  int status_;
  Strings mentions_;
};

}  // namespace rowlift::test
