#include "load/modes.h"

namespace rowlift {

// The read starts strictly after the watermark; see TaskPosition.
Mode incremental(const Plan& plan) { return plan.is_keyed() ? upsert() : append(); }

}  // namespace rowlift
