#pragma once

#include "task/load.h"

// The ways to write, one to a file.
namespace rowlift {

// The steps of a write, after Load::read(). Where one transaction loads several tables, each step
// runs for all of them before the next: `write` for parents first, the others for children first.
struct WriteSteps {
  using Step = void (*)(Load&);
  static void nothing(Load& /*load*/) {}

  Step remove = nothing;  // Comes first, to free unique values.
  Step write = nothing;
  Step remove_rest = nothing;  // What was still referred to until `write`.
};

// `alone` says that the transaction loads no other table.
WriteSteps steps_for(const Plan& plan, bool alone);

WriteSteps replace_steps(const Plan& plan, bool alone);
WriteSteps merge_steps();
WriteSteps history_steps();

// Prepares a history table for its first versions. Call it before the read.
void adopt_history(const Plan& plan, Transaction& transaction, const Report& report);

// removal.cpp
void delete_missing(Load& load);
void delete_spared(Load& load);
void enforce_max_deleted_percent(Load& load, Stage& keys);

}  // namespace rowlift
