#pragma once

#include "load/load.h"

// The load modes, one to a file. docs/modes.md says what each promises.
namespace rowlift {

// The steps of a mode, after Load::read(). Where one transaction loads several tables, each step
// runs for all of them before the next: `write` for parents first, the others for children first.
struct Mode {
  using Step = void (*)(Load&);
  static void nothing(Load& /*load*/) {}

  Step remove = nothing;  // Comes first, to free unique values.
  Step write = nothing;
  Step remove_rest = nothing;  // What was still referred to until `write`.
};

// `alone` says that the transaction loads no other table.
Mode full_refresh(const Plan& plan, bool alone);
Mode append();
Mode upsert();
Mode incremental(const Plan& plan);
Mode historical_upsert();

// Prepares a history table for its first versions. Call it before the read.
void adopt_history(const Plan& plan, Transaction& transaction, const Report& report);

// removal.cpp
void delete_missing(Load& load);
void delete_spared(Load& load);
void enforce_max_deleted_percent(Load& load, Stage& keys);

}  // namespace rowlift
