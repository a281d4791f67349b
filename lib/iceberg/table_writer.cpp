#include "iceberg/table_writer.h"

#include <unordered_set>

#include "iceberg/values.h"

namespace rowlift::iceberg {
namespace {

// The most that `upsert` keeps in memory to find each key's last row.
constexpr size_t kRoundBytes = size_t{64} << 20;
constexpr size_t kRoundRows = 1'000'000;

}  // namespace

TableWriter::TableWriter(const std::shared_ptr<Storage>& storage, const Table& table,
                         std::vector<Field> fields, std::vector<size_t> key,
                         const PartitionSpec& delete_spec)
    : fields_(std::move(fields)), key_(std::move(key)), data_(storage, table, fields_, table.spec) {
  pending_.reset(fields_.size());
  if (key_.empty()) return;
  std::vector<Field> key_fields;
  for (const size_t at : key_) key_fields.push_back(fields_[at]);
  deletes_.emplace(storage, table, key_fields, delete_spec);
}

void TableWriter::write(const TargetRows& rows) {
  for (size_t at = 0; at < fields_.size(); ++at) {
    store(fields_[at].type, *rows.columns[at], pending_.columns[at]);
  }
  pending_.rows += rows.size();
  if (streams()) {
    if (pending_.bytes() >= kBlockBytes) data_.write(pending_);
    return;
  }
  deleted_.insert(deleted_.end(), rows.deleted.begin(), rows.deleted.end());
  if (pending_.bytes() >= kRoundBytes || pending_.rows >= kRoundRows) end_round();
}

void TableWriter::finish(std::vector<Round>& rounds) {
  end_round();
  keys_are_new_ = false;
  std::ranges::move(std::exchange(rounds_, {}), std::back_inserter(rounds));
}

void TableWriter::end_round() {
  if (streams()) {
    data_.write(pending_);
  } else {
    write_latest();
  }
  Round round{data_.finish(), deletes_ ? deletes_->finish() : std::vector<DataFile>()};
  if (!round.data.empty() || !round.deletes.empty()) rounds_.push_back(std::move(round));
}

std::vector<uint8_t> TableWriter::last_of_their_keys() const {
  std::string keys;
  std::vector<size_t> starts;
  starts.reserve(pending_.rows);
  for (size_t row = 0; row < pending_.rows; ++row) {
    starts.push_back(keys.size());
    for (const size_t at : key_)
      pack_value(fields_[at].type.is_number(), pending_.columns[at], row, keys);
  }
  std::vector<uint8_t> is_last(pending_.rows);
  std::unordered_set<std::string_view> seen(pending_.rows);
  std::string_view rest = keys;
  for (size_t row = pending_.rows; row-- > 0;) {
    is_last[row] = seen.insert(rest.substr(starts[row])).second ? 1 : 0;
    rest = rest.substr(0, starts[row]);
  }
  return is_last;
}

void TableWriter::write_latest() {
  const std::vector<uint8_t> is_last = last_of_their_keys();
  Block rows;
  Block keys;
  rows.reset(fields_.size());
  keys.reset(key_.size());
  const auto copy = [&](size_t at, size_t row, Column& to) {
    copy_value(fields_[at].type.is_number(), pending_.columns[at], row, to);
  };
  for (size_t row = 0; row < pending_.rows; ++row) {
    if (is_last[row] == 0) continue;
    for (size_t part = 0; part < key_.size(); ++part) copy(key_[part], row, keys.columns[part]);
    ++keys.rows;
    if (keys.bytes() >= kBlockBytes) deletes_->write(keys);
    if (deleted_[row] != 0) continue;
    for (size_t at = 0; at < fields_.size(); ++at) copy(at, row, rows.columns[at]);
    ++rows.rows;
    if (rows.bytes() >= kBlockBytes) data_.write(rows);
  }
  deletes_->write(keys);
  data_.write(rows);
  pending_ = {};
  pending_.reset(fields_.size());
  deleted_.clear();
}

}  // namespace rowlift::iceberg
