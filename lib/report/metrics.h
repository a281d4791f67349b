#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace rowlift {

// Prometheus's text format; docs/monitoring.md describes each metric.
std::string metrics_text(std::span<const Report> reports);

}  // namespace rowlift
