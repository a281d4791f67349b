#pragma once

#include "compare/fingerprint.h"
#include "compare/value_form.h"

namespace rowlift {

// Of JSON as a column of `type` keeps it. White space, escapes and the order of keys take no part.
Hash hash_of_document(std::string_view document, const Type& type, Equality equality);

}  // namespace rowlift
