#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {

void confine(Staging& stage) {
  if (stage.plan.slice.empty()) return;
  const std::string live_rows = stage.staged + " s WHERE " + stage.live + " AND ";
  const std::string outside = stage.in_slice() + " IS NOT TRUE";
  stage.reject_where(live_rows + outside, "", "the row is outside destination.where");
  if (stage.key.empty()) return;
  stage.reject_where(live_rows + "EXISTS (SELECT 1 FROM " + stage.table + " d WHERE " +
                         stage.same_key() + " AND " + stands_for_key(stage) + " AND " + outside +
                         ")",
                     join(stage.key), "the key belongs to a row outside destination.where");
}

}  // namespace rowlift::sql
