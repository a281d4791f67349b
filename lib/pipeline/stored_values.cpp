#include "pipeline/stored_values.h"

#include <algorithm>

namespace rowlift {
namespace {

constexpr size_t kMostRememberedBytes = size_t{64} << 20;
constexpr size_t kBytesPerRememberedValue = 64;  // Beyond its own.

}  // namespace

std::vector<size_t> StoredValues::long_columns() const {
  std::vector<size_t> columns;
  for (size_t at = 0; at < plan_.columns.size(); ++at) {
    if (can_read_back(plan_.columns[at].type.kind) && std::ranges::count(plan_.key, at) == 0)
      columns.push_back(at);
  }
  return columns;
}

std::string StoredValues::key_of(const RowSet& rows, size_t row) const {
  std::string key;
  rows.write_key(plan_, row, key);
  return key;
}

void StoredValues::remember(std::string key, std::optional<TextRow> values) {
  bytes_ += key.size() + kBytesPerRememberedValue;
  for (size_t at = 0; values && at < values->size(); ++at) {
    const std::optional<std::string>& value = (*values)[at];
    bytes_ += (value ? value->size() : 0) + kBytesPerRememberedValue;
  }
  known_[std::move(key)] = std::move(values);
}

void StoredValues::read_back(const RowSet& rows, std::span<const CellPlace> unchanged) {
  RowLookup lookup{std::vector<Column>(plan_.key.size()), long_columns()};
  Names keys;
  for (const CellPlace& cell : unchanged) {
    std::string key = key_of(rows, cell.row);
    if (!known_.try_emplace(key).second || was_truncated_) continue;
    keys.push_back(std::move(key));
    for (size_t part = 0; part < plan_.key.size(); ++part) {
      const size_t at = plan_.key[part];
      lookup.keys[part].add_row(*rows.columns[at], cell.row,
                                is_fixed_width(plan_.columns[at].type.kind));
    }
  }
  if (keys.empty()) return;
  std::vector<std::optional<TextRow>> found = target_.read_stored(lookup);
  for (size_t at = 0; at < keys.size(); ++at) remember(std::move(keys[at]), std::move(found[at]));
}

std::vector<CellPlace> StoredValues::look_up(const RowSet& rows,
                                             std::span<const CellPlace> unchanged) {
  read_back(rows, unchanged);
  std::vector<CellPlace> rowless;
  std::unordered_map<std::string, bool> exists;  // Of the keys that these rows have written so far.
  for (size_t row = 0; !unchanged.empty(); ++row) {
    const std::string key = key_of(rows, row);
    if (unchanged.front().row != row) exists[key] = rows.deleted[row] == 0;
    for (; !unchanged.empty() && unchanged.front().row == row; unchanged = unchanged.subspan(1)) {
      const auto written = exists.find(key);
      if (written != exists.end() ? !written->second : !known_.at(key))
        rowless.push_back(unchanged.front());
    }
  }
  return rowless;
}

RowSet StoredValues::complete(RowSet rows, std::span<const CellPlace> unchanged) {
  const std::vector<size_t> columns = long_columns();
  completed_ = std::vector<Column>(unchanged.empty() ? 0 : columns.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    std::string key = key_of(rows, row);
    TextRow values(columns.size());
    for (size_t at = 0; at < columns.size(); ++at) {
      const Column& column = *rows.columns[columns[at]];
      if (std::ranges::binary_search(unchanged, CellPlace{row, columns[at]})) {
        const TextRow& before = known_.at(key).value();
        if (at < before.size()) values[at] = before[at];  // Otherwise the column is newer.
      } else if (!column.is_null(row)) {
        values[at] = column.bytes(row);
      }
      if (completed_.empty()) continue;
      values[at] ? completed_[at].add_bytes(*values[at]) : completed_[at].add_null();
    }
    remember(std::move(key),
             rows.deleted[row] != 0 ? std::nullopt : std::optional(std::move(values)));
  }
  for (size_t at = 0; at < completed_.size(); ++at) rows.columns[columns[at]] = &completed_[at];
  return rows;
}

void StoredValues::truncated() {
  committed();
  was_truncated_ = true;
}

void StoredValues::committed() {
  known_.clear();
  bytes_ = 0;
  was_truncated_ = false;
}

bool StoredValues::is_full() const { return bytes_ >= kMostRememberedBytes; }

}  // namespace rowlift
