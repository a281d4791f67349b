#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>

#include "harness/text.h"

namespace rowlift::test {

// Polls until the condition holds. The limit only keeps a hang from stalling the whole suite.
void wait_until(const std::string& what, const std::function<bool()>& condition);

// A child process. It is killed if it still runs when this object goes.
class Process {
 public:
  struct Exit {
    int status = 0;  // Minus the signal's number if it died of one.
    long peak_memory_mb = 0;
  };

  // `variables` are NAME=value and win over the inherited ones.
  explicit Process(Strings command, Strings variables = {},
                   const std::filesystem::path& directory = ".");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void write(const std::string& input);
  void signal(int number) const;
  Exit wait();

  // What it has printed since the last call.
  std::string take_output() { return output_.take(); }
  std::string take_errors() { return errors_.take(); }
  bool has_ended();

 private:
  // A file in memory, which unlike a pipe never fills up and blocks the child.
  class Capture {
   public:
    Capture();
    ~Capture();
    int descriptor() const { return descriptor_; }
    std::string take();

   private:
    int descriptor_;
    off_t taken_ = 0;
  };

  Capture output_;
  Capture errors_;
  int input_ = -1;
  pid_t pid_ = 0;  // 0 once it has been reaped.
  Exit exit_;
};

}  // namespace rowlift::test
