#include "report/summary.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/text.h"
#include "report/log.h"
#include "report/progress.h"

namespace rowlift {
namespace {

std::string counts_text(const RowCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, rows] : counts) {
    if (rows > 0) parts.push_back(with_thousands(rows) + " " + std::string(name));
  }
  return parts.empty() ? "no rows" : join(parts);
}

std::string padded(std::string text, int64_t width) {
  return text.append(std::max<int64_t>(0, width - count_characters(text)), ' ');
}

log::Tone tone_of(Status status) {
  if (status == Status::success) return log::Tone::good;
  return status == Status::failed || status == Status::unknown ? log::Tone::bad
                                                               : log::Tone::doubtful;
}

}  // namespace

void show_summary(std::span<const Report> reports) {
  int64_t widest = 0;
  for (const Report& report : reports) widest = std::max(widest, count_characters(report.task));
  for (const Report& report : reports) {
    const int64_t tenths = (report.finished_at - report.started_at) / (kSecond / 10);
    std::string details = padded(report.task, widest) + "  " + std::to_string(tenths / 10) + "." +
                          std::to_string(tenths % 10) + " s  ";
    if (report.error) {
      details += name_of(report.error->code());
    } else if (!report.tables && report.status != Status::skipped) {
      details += counts_text(report.row_counts());
    }
    const log::Tone tone = tone_of(report.status);
    log::tell(tone, padded(std::string(name_of(report.status)), 9), details);
    if (!report.tables) continue;
    for (const TableReport& table : *report.tables) {
      log::tell(tone, padded("", 11), table.target + ": " + counts_text(table.row_counts()));
    }
  }
}

}  // namespace rowlift
