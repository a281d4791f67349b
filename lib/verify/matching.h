#pragma once

#include "verify/digest.h"
#include "verify/verdict.h"

namespace rowlift {

// Uses up the fingerprints of both sides, and adds what disagrees to `verdict`.
void match_rows(const Comparison& comparison, Digest& source, Digest& destination,
                Verdict& verdict);

}  // namespace rowlift
