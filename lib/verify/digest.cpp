#include "verify/digest.h"

#include <charconv>
#include <limits>

namespace rowlift {
namespace {

// A note is its size, the rank, two bytes of each column's hash, and each shown value after a byte
// for its length.
constexpr uint8_t kNullLength = 255;
constexpr size_t kLongestShown = 120;
// No stored value has this hash, so a value that cannot be loaded always differs.
constexpr uint64_t kUnloadable = 0xBAD;
constexpr size_t kHugeBatch = size_t{4} << 20;

// A number in the order of the values. Decimals that one double stands for tie.
int64_t rank_of(Kind kind, Value value) {
  constexpr int64_t kSignBit = std::numeric_limits<int64_t>::min();
  const char* const digits = value.bytes.data();
  if (kind == Kind::big_unsigned) {
    uint64_t whole = 0;
    std::from_chars(digits, digits + value.bytes.size(), whole);
    return static_cast<int64_t>(whole) ^ kSignBit;
  }
  if (kind == Kind::decimal) {
    double real = 0;
    std::from_chars(digits, digits + value.bytes.size(), real);
    value = Value::of_real(real);
  } else if (!is_float(kind)) {
    return value.number;
  }
  return value.number < 0 ? kSignBit - value.number : value.number;
}

template <typename Plain>
void put(Plain value, Buffer& out) {
  out.append({reinterpret_cast<const char*>(&value), sizeof value});
}

template <typename Plain>
Plain take(std::string_view& bytes) {
  Plain value;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

}  // namespace

Digest::Digest(const Comparison& comparison, Reading reading)
    : comparison_(comparison), reading_(std::move(reading)), hashes_(comparison.columns.size()) {
  for (size_t at = 0; at < comparison.columns.size(); ++at) {
    const Type& stored = comparison.columns[at].type;
    const Type& read = reading_.types[at];
    std::optional<Converter>& converter = converters_.emplace_back();
    const bool is_as_stored =
        read.kind == stored.kind && read.family == stored.family && read.name == stored.name;
    if (!is_as_stored || (reading_.zero_dates_to_null && read.allows_zero_dates)) {
      converter.emplace(read, stored, reading_.zone, reading_.zero_dates_to_null,
                        reading_.rounds_decimals);
    }
    hashers_.emplace_back(stored, comparison.source_types[at]);
  }
}

void Digest::read(Reader& reader, std::mutex& turn) {
  for (Batch batch;;) {
    std::unique_lock lock(turn);
    if (!reader.next(batch)) break;
    const bool is_huge = batch.bytes_read > kHugeBatch;
    if (!is_huge) lock.unlock();
    add(batch);
    if (is_huge) release(batch);
  }
  fingerprints_.seal();
}

void Digest::release(Batch& batch) {
  batch.reset(batch.columns.size());
  for (std::optional<Converter>& converter : converters_) {
    if (converter) converter->release();
  }
}

void Digest::hash_columns(const Batch& batch) {
  std::vector<Converter::Failure> failures;
  for (size_t at = 0; at < hashes_.size(); ++at) {
    failures.clear();
    std::optional<Converter>& converter = converters_[at];
    hashes_[at].resize(batch.rows);
    hashers_[at].hash(
        converter ? converter->convert(batch.columns[at], failures) : batch.columns[at],
        hashes_[at]);
    for (const Converter::Failure& failure : failures) hashes_[at][failure.row] = kUnloadable;
  }
}

void Digest::add(const Batch& batch) {
  hash_columns(batch);
  batch_notes_.truncate(0);
  for (size_t row = 0; row < batch.rows; ++row) {
    if (reading_.counts && !reading_.counts(batch, row)) continue;
    ++rows_;
    Fingerprint fingerprint{.detail = notes_.size() + batch_notes_.size()};
    for (const std::vector<uint64_t>& column : hashes_) {
      fingerprint.row = chain_hash(fingerprint.row, column[row]);
    }
    for (const size_t at : comparison_.key) {
      fingerprint.key = chain_hash(fingerprint.key, hashes_[at][row]);
    }
    if (comparison_.key.empty()) fingerprint.key = fingerprint.row;
    fingerprints_.add(fingerprint);
    write_note(batch, row);
  }
  notes_.append(batch_notes_.view());
}

void Digest::write_note(const Batch& batch, size_t row) {
  Buffer& out = batch_notes_;
  const size_t start = out.size();
  put(uint32_t{0}, out);
  const Column* rank = reading_.rank ? &batch.columns[*reading_.rank] : nullptr;
  put(rank == nullptr || rank->is_null(row)
          ? std::numeric_limits<int64_t>::min()
          : rank_of(reading_.rank_kind, rank->value(row, is_fixed_width(reading_.rank_kind))),
      out);
  for (const std::vector<uint64_t>& column : hashes_) put(static_cast<uint16_t>(column[row]), out);
  for (const size_t at : comparison_.shown) {
    put(kNullLength, out);
    if (batch.columns[at].is_null(row)) continue;
    const size_t text = out.size();
    const Kind kind = reading_.types[at].kind;
    Value value = batch.columns[at].value(row, is_fixed_width(kind));
    value.bytes = value.bytes.substr(0, kLongestShown);
    append_text(kind, value, out);
    out.data()[text - 1] = static_cast<char>(out.size() - text);
  }
  const auto size = static_cast<uint32_t>(out.size() - start - sizeof(uint32_t));
  std::memcpy(out.data() + start, &size, sizeof size);
}

Digest::Note Digest::note(const Fingerprint& fingerprint) const {
  uint32_t size = 0;
  notes_.read(fingerprint.detail, {reinterpret_cast<char*>(&size), sizeof size});
  std::string stored(size, '\0');
  notes_.read(fingerprint.detail + sizeof size, stored);
  std::string_view bytes = stored;
  Note note{.rank = take<int64_t>(bytes)};
  while (note.column_hashes.size() < hashes_.size()) {
    note.column_hashes.push_back(take<uint16_t>(bytes));
  }
  while (!bytes.empty()) {
    std::optional<std::string>& value = note.shown.emplace_back();
    const auto length = take<uint8_t>(bytes);
    if (length == kNullLength) continue;
    value = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return note;
}

}  // namespace rowlift
