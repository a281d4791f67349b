#pragma once

#include <string>
#include <vector>

#include "connector/source.h"
#include "connectors/mysql/connection.h"

namespace rowlift::mysql {

// Streams a prepared statement's rows. The binary protocol keeps every bit of a float, where the
// text protocol prints six digits.
class StatementReader final : public Reader {
 public:
  // `fields` gives the kind of each column of the result; `wanted` picks among them, for the batch.
  // The statement starts at the first next().
  StatementReader(Connection& connection, Statement statement, const std::vector<Type>& fields,
                  std::vector<size_t> wanted, size_t batch_rows);
  ~StatementReader() override;

  bool next(Batch& batch) override;
  void cancel() override { connection_.interrupt(true); }

 private:
  // Where the library puts one column of the current row.
  struct Slot {
    Kind kind = Kind::text;
    int64_t bit_count = 0;
    Flag is_null = 0;
    Flag is_cut = 0;
    unsigned long size = 0;
    int64_t integer = 0;
    double real = 0;
    float single = 0;
    MYSQL_TIME time{};
    std::vector<char> bytes;
  };

  static MYSQL_BIND bind(Slot& slot);
  size_t add_value(size_t field, Column& column);
  void add_bytes(size_t field, Column& column);

  Connection& connection_;
  Statement statement_;
  std::vector<Slot> slots_;
  std::vector<size_t> wanted_;
  size_t batch_rows_;
  enum class Phase { waiting, rows, done } phase_ = Phase::waiting;
};

}  // namespace rowlift::mysql
