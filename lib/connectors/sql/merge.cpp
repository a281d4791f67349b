#include <algorithm>

#include "connectors/sql/foreign_key_checks.h"
#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Of s: each row of its own table that it refers to is there already, or is itself.
std::string is_ready(const Staging& stage) {
  const Names loaded = names_of(stage.plan.columns);
  std::string ready = "TRUE";
  for (const ForeignKey& key : stage.plan.table.outbound) {
    if (!key.self || !contains_all(loaded, key.child_columns)) continue;
    ready += " AND (" + stage.dialect.has_parent("s", key);
    if (contains_all(loaded, key.parent_columns)) {
      ready += " OR " + stage.dialect.equal("s", key.parent_columns, "s", key.child_columns);
    }
    ready += ")";
  }
  return ready;
}

// Runs a step as an engine would that checks foreign keys when a statement ends.
Counts check_keys_afterwards(Staging& stage, const Staging::Step& step, const std::string& rows) {
  try {
    return step(rows);
  } catch (const Refusal& refusal) {
    if (!refusal.foreign_key || stage.dialect.traits().checks_keys_at_end) throw;
  }
  const ForeignKeyChecksOff unchecked(stage.session, stage.dialect);
  Counts changes = step(rows);
  for (const ForeignKey& key : stage.plan.table.outbound) {
    if (stage.session.has_row(stage.table + " d WHERE NOT " + stage.dialect.has_parent("d", key))) {
      throw Refusal("the foreign key " + key.name + " finds no parent");
    }
  }
  return changes;
}

// Rows that refer to each other land together if they can. If not, parents go first, so that a
// child is refused only when its parent was.
int64_t insert_related(Staging& stage, const Staging::Step& step, const std::string& is_new) {
  const Staging::Step together = [&](const auto& rows) {
    return check_keys_afterwards(stage, step, rows);
  };
  if (const auto all = stage.try_step(together, stage.live)) return all->inserted;
  int64_t inserted = 0;
  while (const auto wave = stage.collect(stage.staged + " s WHERE " + stage.live + is_new +
                                         " AND " + is_ready(stage))) {
    inserted += stage.apply(step, stage.live + " AND " + Staging::is_in(*wave)).inserted;
    stage.retire(*wave);
  }
  if (const auto cycles = stage.try_step(together, stage.live)) return inserted + cycles->inserted;
  return inserted + stage.apply(step, stage.live).inserted;
}

// `is_new` is empty, or " AND " and a condition.
int64_t insert_rows(Staging& stage, const std::string& is_new) {
  const Staging::Step step = [&](const std::string& rows) {
    return Counts{.inserted = stage.insert({}, rows + is_new)};
  };
  if (stage.plan.table.refers_to_itself()) return insert_related(stage, step, is_new);
  return stage.apply(step, stage.live).inserted;
}

// An update of a column that a cascading foreign key points at would rewrite another table.
void protect_children(Staging& stage, const std::vector<size_t>& updated) {
  for (const ForeignKey& key : stage.plan.table.inbound) {
    std::vector<size_t> referenced = updated;
    std::erase_if(referenced, [&](size_t at) {
      return !contains(key.parent_columns, stage.plan.columns[at].name);
    });
    if (key.self || !key.changes_children || referenced.empty()) continue;
    const std::string changed = stage.dialect.joined(stage.join()) + " WHERE " + stage.live +
                                " AND " + stage.differs(referenced);
    if (!stage.session.has_row(changed)) continue;
    require_readable_child(key);
    stage.reject_where(
        changed + " AND EXISTS (SELECT 1 FROM " + stage.dialect.table(key.child) + " c WHERE " +
            stage.dialect.equal("c", key.child_columns, "d", key.parent_columns) + ")",
        join(stage.plan.names_at(referenced)),
        "the new value would change rows of " + key.child.display() + " through the foreign key " +
            key.name);
  }
}

std::vector<size_t> updated_columns(const Staging& stage) {
  std::vector<size_t> updated;
  for (size_t at = 0; at < stage.plan.loaded; ++at) {
    if (!contains(stage.key, stage.plan.columns[at].name)) updated.push_back(at);
  }
  return updated;
}

// Rejects the rows that may not be updated, and returns the step for the others.
Staging::Step prepare_update(Staging& stage) {
  const std::vector<size_t> updated = updated_columns(stage);
  std::vector<Assignment> assignments;
  for (size_t at = 0; at < stage.plan.loaded; ++at) {
    const ColumnInfo& column = stage.plan.columns[at];
    if (contains(stage.key, column.name) && !column.moves_on_update) continue;
    if (!column.insert_only) {
      assignments.push_back({column.name, stage.column("s", at)});
      continue;
    }
    stage.reject_where(
        stage.dialect.joined(stage.join()) + " WHERE " + stage.live + " AND " + stage.differs({at}),
        column.name,
        "the stored row has another value, and an identity that is GENERATED ALWAYS cannot be "
        "updated");
  }
  const bool sets_values = !updated.empty() && !assignments.empty();
  if (!sets_values && stage.plan.loose_key.empty())
    return [](const std::string& /*rows*/) { return Counts{}; };
  // Where foreign keys can be switched off, a key's new spelling does not reach its children.
  const bool keys_cascade = stage.dialect.traits().foreign_key_checks_off.empty();
  protect_children(stage, keys_cascade ? with_loose_key(stage, updated) : updated);
  const Staging::Step step = [=, &stage](const std::string& rows) {
    if (!sets_values) return Counts{};
    const std::string where = rows + " AND " + stage.differs(updated);
    return Counts{.updated =
                      stage.write_all(stage.dialect.update(stage.join(), assignments, where),
                                      stage.dialect.joined(stage.join()) + " WHERE " + where)};
  };
  return respelling(stage, step, updated, "TRUE");
}

// Updates go first to free unique values for new rows, unless they may refer to those rows.
Counts update_and_insert(const Staging& stage, const std::function<int64_t()>& update,
                         const std::function<int64_t()>& insert) {
  const bool inserts_first = stage.plan.table.refers_to_itself();
  Counts changes;
  if (inserts_first) changes.inserted = insert();
  changes.updated = update();
  if (!inserts_first) changes.inserted = insert();
  return changes;
}

std::optional<Counts> merge_at_once(Staging& stage, const Staging::Step& update,
                                    const std::string& is_new) {
  const Staging::Step insert = [&](const std::string& rows) {
    return Counts{.inserted = stage.insert({}, rows + is_new)};
  };
  const Staging::Step both = [&](const std::string& rows) {
    return update_and_insert(
        stage, [&] { return update(rows).updated; },
        [&] {
          const bool is_related = stage.plan.table.refers_to_itself();
          return (is_related ? check_keys_afterwards(stage, insert, rows) : insert(rows)).inserted;
        });
  };
  return write_past_unique_values(stage, both, updated_columns(stage));
}

}  // namespace

int64_t insert_all(Staging& stage) { return insert_rows(stage, ""); }

Counts merge(Staging& stage) {
  const bool may_trade = may_trade_unique_values(stage.plan) && stage.session.has_row(stage.table);
  // Besides being quicker, this keeps a planner from rescanning a table that it believes empty.
  if (!may_trade && !stage.may_meet_rows()) return {.inserted = insert_all(stage)};
  const bool knows_new_rows =
      stage.drop_unchanged("TRUE", with_loose_key(stage, updated_columns(stage)));
  const std::string is_new =
      " AND NOT EXISTS (SELECT 1 FROM " + stage.table + " d WHERE " + stage.same_key() + ")";
  const Staging::Step update = prepare_update(stage);
  if (const auto changes = may_trade ? merge_at_once(stage, update, is_new) : std::nullopt)
    return *changes;
  int64_t updated = may_trade ? update_in_passes(stage, update) : 0;
  return update_and_insert(
      stage, [&] { return updated += stage.apply(update, stage.live).updated; },
      [&] {
        // The rows that have just been updated need no second lookup.
        const bool is_rest_new =
            knows_new_rows &&
            updated == stage.session.number("SELECT COUNT(*) FROM " + stage.staged + " s WHERE " +
                                            stage.live + " AND NOT s." + kIsNew);
        return insert_rows(stage, is_rest_new ? " AND s." + kIsNew + is_new : is_new);
      });
}

}  // namespace rowlift::sql
