#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connector/source.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/connection.h"

namespace rowlift::postgres {

inline constexpr int kSnapshotBatchRows = 8192;

// Reads the rows of a query with COPY TO.
class CopyReader final : public Reader {
 public:
  // `select` yields `types`: as they are if the request wants wire rows or they have a codec, else
  // as text. It starts at request(), or else at the first next().
  CopyReader(Connection& connection, std::string select, std::vector<Type> types,
             const ReadRequest& request);

  // `check` runs on the connection after the last row, and may throw.
  void check_at_end(std::function<void()> check) { check_at_end_ = std::move(check); }

  void request();
  bool next(Batch& batch) override;
  void cancel() override { connection_.interrupt(true); }

 private:
  std::string_view without_framing(std::string_view row);  // Empty if it is no row.
  void add_text(std::string_view row, Batch& batch);
  void respell_instants(Batch& batch) const;

  Connection& connection_;
  std::string select_;
  std::vector<Type> types_;
  std::vector<Codec> codecs_;
  bool wire_rows_;
  size_t batch_rows_;
  std::function<void()> check_at_end_;
  enum class Phase { waiting, requested, header, rows, done } phase_ = Phase::waiting;
};

}  // namespace rowlift::postgres
