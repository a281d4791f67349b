#include <algorithm>

#include "connectors/sql/steps.h"
#include "connectors/sql/versions.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Keeps each new version from starting before, or just where, a stored one of its key does.
class VersionDates {
 public:
  VersionDates(Staging& stage, const std::string& instant)
      : stage_(stage),
        dialect_(stage.dialect),
        history_(stage.plan.history.value()),
        versions_(stage.dialect, stage.plan),
        now_(versions_.moment(instant)),
        start_(versions_.start(instant)),
        effective_("d." + dialect_.name(history_.effective.name)),
        expired_("d." + dialect_.name(history_.expired.name)),
        beside_stored_(dialect_.joined(stage.join()) + " WHERE " + stage.live),
        lacks_current_("NOT " + key_has(versions_.is_current())) {}

  int64_t place() {
    reject_changed(start_ + " < " + effective_,
                   history_.dated_by
                       ? "the row's effective_date_from is before the start of its current version"
                       : "the row changed, but its current version starts after this run's time");
    if (history_.dated_by && history_.expires_missing) date_returned_keys();
    const Index* index = index_on_start();
    if (index == nullptr) return 0;
    const std::string one_start =
        ", and the unique index " + index->name + " allows one version for each start; " +
        (history_.dated_by ? "give the row a later effective_date_from"
                           : "run again later, or give the history columns more precision");
    reject_changed(
        start_ + " = " + effective_,
        "the row changed, but its new version would start when the current one does" + one_start);
    if (!history_.expires_missing) return 0;
    const int64_t reopened = reopen_empty_versions();
    stage_.reject_where(returned(effective_ + " = " + start_), history_.effective.name,
                        "the key came back, but its new version would start when an earlier one "
                        "does" +
                            one_start);
    return reopened;
  }

 private:
  // Of s: some version of its key meets the condition.
  std::string key_has(const std::string& condition) const {
    return "EXISTS (SELECT 1 FROM " + stage_.table + " d WHERE " + stage_.same_key() + " AND " +
           condition + ")";
  }

  // The rows whose key has no current version, and has one that meets the condition.
  std::string returned(const std::string& condition) const {
    return stage_.staged + " s WHERE " + stage_.live + " AND " + key_has(condition) + " AND " +
           lacks_current_;
  }

  void reject_changed(const std::string& condition, const std::string& reason) {
    stage_.reject_where(beside_stored_ + " AND " + versions_.is_current() + " AND " + condition +
                            " AND " + stage_.differs(versions_.tracked()),
                        history_.effective.name, reason);
  }

  // A unique index that two versions with one start would break, if two can have one.
  const Index* index_on_start() const {
    const auto is_fine = [](const ColumnInfo& date) { return date.type.scale == 6; };
    if (!history_.dated_by && is_fine(history_.effective) && is_fine(history_.expired))
      return nullptr;
    Names columns = stage_.key;
    columns.push_back(history_.effective.name);
    for (const Index& index : stage_.plan.table.indexes) {
      if (index.is_key() && same_set(index.columns, columns)) return &index;
    }
    return nullptr;
  }

  // A key that went missing was ended by the run's clock, so its return goes by that clock too,
  // unless its last version ended later still. The rows are listed first, since MySQL can hash
  // these lookups in a SELECT and not in an UPDATE.
  void date_returned_keys() {
    const std::string dated = stage_.plan.columns[history_.dated_by.value()].name;
    const std::string overlaps = returned(expired_ + " > " + start_);
    const auto early = stage_.collect(overlaps);
    if (!early) return;
    stage_.assign(*early, {dated, now_});
    const auto still_early = stage_.collect(overlaps);
    if (!still_early) return;
    stage_.assign(
        *still_early,
        {dated, "(SELECT MAX(p." + dialect_.name(history_.expired.name) + ") FROM " + stage_.table +
                    " p WHERE " + dialect_.equal("p", stage_.key, "d", stage_.key) + ")"});
  }

  // A row that comes back unchanged, to a version that ended as it began, goes on with that one.
  int64_t reopen_empty_versions() {
    const std::string is_empty = effective_ + " = " + start_ + " AND " + expired_ + " = " + start_ +
                                 " AND NOT " + stage_.differs(versions_.tracked());
    const auto rows = stage_.collect(returned(is_empty));
    if (!rows) return 0;
    std::vector<Assignment> values = versions_.opening("s", start_);
    for (const size_t at : with_loose_key(stage_, history_.overwritten))
      values.push_back({stage_.plan.columns[at].name, stage_.column("s", at)});
    const Staging::Step step = [&](const std::string& picked) {
      const std::string where = picked + " AND " + is_empty;
      return Counts{.updated = stage_.write_all(
                        dialect_.update(stage_.join(), versions_.keeping_stamps(values), where),
                        dialect_.joined(stage_.join()) + " WHERE " + where)};
    };
    return stage_.apply(step, stage_.live + " AND " + Staging::is_in(*rows)).updated;
  }

  Staging& stage_;
  const Dialect& dialect_;
  const HistoryPlan& history_;
  const Versions versions_;
  const std::string now_;
  const std::string start_;      // Of s.
  const std::string effective_;  // Of d, as is the next.
  const std::string expired_;
  const std::string beside_stored_;
  const std::string lacks_current_;
};

}  // namespace

void check_source_dates(Staging& stage) {
  const HistoryPlan& history = stage.plan.history.value();
  const std::string live_rows = stage.staged + " s WHERE " + stage.live + " AND ";
  const size_t dated = history.dated_by.value();
  stage.reject_where(live_rows + stage.column("s", dated) + " IS NULL", history.effective.name,
                     "the row's effective_date_from is NULL, or a date that cannot be stored");
  if (!history.open_end) return;
  stage.reject_where(live_rows + Versions(stage.dialect, stage.plan).moment_in("s", dated) + " > " +
                         stage.dialect.literal(history.expired.type, *history.open_end),
                     history.effective.name,
                     "the row's effective_date_from is after current_expired_date");
}

int64_t place_versions(Staging& stage, const std::string& instant) {
  return VersionDates(stage, instant).place();
}

}  // namespace rowlift::sql
