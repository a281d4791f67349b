#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/copy_reader.h"

namespace rowlift::postgres {

// Scanning a range of pages without the rest came with PostgreSQL 14.
inline constexpr int kScansPageRanges = 140000;

// Reads a whole table in the order of its pages, a stripe of them at a time. Two connections take
// turns, so that the server prepares the next stripe on another core.
class StripedReader final : public Reader {
 public:
  static constexpr int64_t kStripePages = 256;  // Its rows fit in the sockets' buffers.

  // `select` has no WHERE, and is otherwise as CopyReader's. The connections share a snapshot.
  StripedReader(Connection& first, std::unique_ptr<Connection> second, std::string select,
                std::vector<Type> types, int64_t pages);

  bool next(Batch& batch) override;
  void cancel() override;

 private:
  void request(int64_t stripe);

  Connection& first_;
  std::unique_ptr<Connection> second_;
  std::string select_;
  std::vector<Type> types_;
  int64_t stripes_;
  int64_t current_ = 0;
  std::array<std::optional<CopyReader>, 2> readers_;
};

}  // namespace rowlift::postgres
