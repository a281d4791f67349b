#pragma once

#include <span>

#include "report/report.h"

namespace rowlift {

// Shows a line for each task, or each table of a pipeline, if a person is watching.
void show_summary(std::span<const Report> reports);

}  // namespace rowlift
