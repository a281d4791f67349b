#include "connector/unique_key.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace rowlift {

void require_unique_key(const TableRequest& request, const std::vector<Index>& indexes) {
  const auto makes_unique = [&](const Index& index) {
    return index.unique && !index.partial && contains_all(request.key, index.columns);
  };
  if (request.key.empty() || request.trusts_key || std::ranges::any_of(indexes, makes_unique))
    return;
  throw Error(ErrorCode::no_unique_index,
              "source: nothing keeps (" + join(request.key) + ") unique in " +
                  request.name.display() + ", and rows that shared it would become one",
              "Give the table a unique index on it that is not deferrable; or set "
              "primaryKeyIsUnique: true, if no two rows ever share it.");
}

}  // namespace rowlift
