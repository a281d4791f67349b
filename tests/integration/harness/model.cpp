#include "harness/model.h"

#include <algorithm>

#include "harness/outcome.h"

namespace rowlift::test {

std::vector<ModelRow> Model::read(const std::vector<ModelRow>& source) {
  const std::optional<int> before = watermark_;
  std::vector<ModelRow> rows;
  for (const ModelRow& row : source) {
    if (before &&
        row.stamp < (rules_.mode == "incremental" ? *before + 1 : *before - rules_.lookback))
      continue;
    rows.push_back(row);
    if (rules_.watermark) watermark_ = std::max(watermark_.value_or(row.stamp), row.stamp);
  }
  counters_["read"] = static_cast<long>(rows.size());
  return rows;
}

std::vector<ModelRow> Model::without_bad(const std::vector<ModelRow>& rows) {
  std::vector<ModelRow> good = rows;
  counters_["failed"] = static_cast<long>(std::erase_if(good, [&](const ModelRow& row) {
    return (rules_.keyed && !row.id) || row.name.value_or("").size() > 3;
  }));
  return good;
}

std::vector<ModelRow> Model::without_repeats(const std::vector<ModelRow>& rows) {
  std::vector<ModelRow> winners;
  for (const ModelRow& row : rows) {
    const auto rival = std::ranges::find(winners, row.id, &ModelRow::id);
    if (rival == winners.end()) {
      winners.push_back(row);
      continue;
    }
    ++counters_["deduplicated"];
    if (!rules_.watermark || row.stamp >= rival->stamp) *rival = row;
  }
  return winners;
}

void Model::retire_missing(const std::vector<ModelRow>& present) {
  const auto is_missing = [&](const Version& version) {
    return std::ranges::find(present, version.row.id, &ModelRow::id) == present.end();
  };
  if (rules_.mode == "full_refresh") {
    counters_["deleted"] = static_cast<long>(std::erase_if(
        table_, [&](const Version& version) { return !rules_.keyed || is_missing(version); }));
  }
  for (Version& version : table_) {
    if (rules_.expire_missing && version.is_current && is_missing(version)) {
      version.is_current = false;
      ++counters_["expired"];
    }
  }
}

void Model::write(const ModelRow& row) {
  const auto match = std::ranges::find_if(table_, [&](const Version& version) {
    return rules_.keyed && version.is_current && version.row.id == row.id;
  });
  if (match != table_.end()) {
    if (rules_.mode != "historical_upsert") {
      ++counters_[match->row == row ? "unchanged" : "updated"];
      match->row = row;
      return;
    }
    if (match->row.name == row.name) {
      ++counters_["unchanged"];
      return;
    }
    match->is_current = false;
    ++counters_["expired"];
  }
  table_.push_back({row});
  ++counters_["inserted"];
}

std::string Model::run(const std::vector<ModelRow>& source) {
  counters_.clear();
  const std::vector<ModelRow> rows = read(source);
  retire_missing(rows);
  const std::vector<ModelRow> good = without_bad(rows);
  for (const ModelRow& row : rules_.keyed ? without_repeats(good) : good) write(row);
  return list_counters([&](const std::string& name) { return counters_[name]; });
}

std::vector<std::string> Model::rows() const {
  std::vector<std::string> lines;
  for (const auto& [row, is_current] : table_) {
    lines.push_back((row.id ? std::to_string(*row.id) : "NULL") + "|" + row.name.value_or("NULL") +
                    "|" + std::to_string(row.stamp) + (is_current ? "|1" : "|0"));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace rowlift::test
