#include "core/text.h"
#include "sql/steps.h"

namespace rowlift::sql {
namespace {

void keep_to_slice(Staging& stage) {
  const std::string live_rows = stage.staged + " s WHERE " + stage.live + " AND ";
  const std::string outside = stage.in_slice() + " IS NOT TRUE";
  stage.reject_where(live_rows + outside, "", "the row is outside destination.where");
  if (stage.key.empty()) return;
  stage.reject_where(live_rows + "EXISTS (SELECT 1 FROM " + stage.table + " d WHERE " +
                         stage.same_key() + " AND " + stands_for_key(stage) + " AND " + outside +
                         ")",
                     join(stage.key), "the key belongs to a row outside destination.where");
}

void compare_stored_keys(Staging& stage) {
  stage.reject_where(stage.dialect.joined(stage.join()) + " WHERE " + stage.live + " AND " +
                         stands_for_key(stage) + " AND " + stage.differs(stage.layout.spellings),
                     join(stage.key),
                     "a stored row's key is spelt differently, but the destination takes the two "
                     "for one");
}

}  // namespace

void confine(Staging& stage) {
  if (!stage.layout.slice.empty()) keep_to_slice(stage);
  if (stage.layout.compares_stored_keys) compare_stored_keys(stage);
}

}  // namespace rowlift::sql
