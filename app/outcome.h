#pragma once

#include <string>

#include "core/cancellation.h"
#include "core/error.h"
#include "report/report.h"

namespace rowlift::app {

enum ExitStatus : int {
  kSuccess = 0,
  kFailed = 1,
  kInvalid = 2,
  kLocked = 3,
  kDifferent = 4,
  kPartial = 5,
  kSignalBase = 128
};

int exit_status(const Error& error, const Cancellation& cancellation);

// Of two tasks' statuses, the one that the process reports.
int graver(int left, int right);

// As in "3 rejected to orders.rejects.jsonl".
std::string rejects_of(const Report& report);

// The exception being handled, as an Error.
Error current_error();

// Writes to stdout, and throws io_error if that is closed or full.
void print(const std::string& text);

}  // namespace rowlift::app
