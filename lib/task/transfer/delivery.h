#pragma once

#include <functional>

#include "connector/destination.h"
#include "task/transfer/extraction.h"
#include "task/transfer/row_errors.h"

namespace rowlift {

// Takes the ordinal and the key of a row that was rejected on its way.
using KeyKeeper = std::function<void(int64_t ordinal, const TextRow& key)>;

// Writes every batch, and hands each row that cannot convert or is refused to `errors`. Returns
// how many rows landed. `keep_key` may be empty.
int64_t deliver(Extraction& extraction, RowWriter& writer, Transaction& transaction,
                const Layout& layout, RowErrors& errors, const KeyKeeper& keep_key);

}  // namespace rowlift
