#pragma once

#include "connectors/sql/sql_transaction.h"

namespace rowlift::sql {

// Hands each row that could not convert or is refused to `reject`, and later, between two
// statements, to `keep_key`. `skips` is as in TableWrite::send().
struct Rejection {
  const RejectSink& reject;
  RejectSink keep_key;
  bool skips = false;
};

// Writes every batch, and returns how many rows landed.
int64_t deliver(const NextBatch& next, RowWriter& writer, SqlTransaction& transaction,
                const WritePlan& plan, const Rejection& rejection);

}  // namespace rowlift::sql
