#include <algorithm>

#include "core/text.h"
#include "load/column_names.h"
#include "load/planning.h"

namespace rowlift {
namespace {

const std::string kLoaded = "the destination columns that are loaded";

// The primary key, or else another unique index, that the run loads all of.
std::vector<size_t> own_key(const Layout& layout) {
  std::vector<Index> indexes = layout.table.indexes;
  std::ranges::stable_sort(indexes, std::greater{}, &Index::primary);
  for (const Index& index : indexes) {
    if (index.is_key() && contains_all(names_of(layout.columns), index.columns)) {
      return require_columns(layout.columns, index.columns, "", "");
    }
  }
  return {};
}

std::vector<size_t> source_key(const PlanInput& input, const Plan& plan) {
  const auto primary = std::ranges::find_if(input.source.indexes, &Index::primary);
  std::vector<size_t> key;
  for (size_t at = 0; primary != input.source.indexes.end() && at < plan.layout.loaded; ++at) {
    if (contains(primary->columns, input.source.columns[plan.request.columns[at]].name))
      key.push_back(at);
  }
  return key;
}

void require_unique_index(const Layout& layout) {
  const Names key = layout.names_at(layout.key);
  const auto matches = [&](const Index& index) {
    return index.is_key() && same_set(index.columns, key);
  };
  if (std::ranges::any_of(layout.table.indexes, matches)) return;
  throw Error(ErrorCode::no_unique_index,
              layout.table.name.display() + " has no unique index on exactly (" + join(key) +
                  ") that covers every row and whole values",
              "Run: CREATE UNIQUE INDEX " + layout.table.name.name + "_key ON " +
                  layout.table.name.display() + " (" + join(key) + ");");
}

// Finds out what the stage must check, and what it needs beside the loaded columns to do so.
void plan_repeats(const PlanInput& input, Plan& plan) {
  Layout& layout = plan.layout;
  Names source_names;
  for (const size_t at : layout.key) {
    const size_t source_column = plan.request.columns[at];
    const ColumnInfo& from = input.source.columns[source_column];
    source_names.push_back(from.name);
    layout.key_may_be_null =
        layout.key_may_be_null || from.nullable || input.spec.zero_dates_to_null;
    if (!keeps_distinct(from.type, layout.columns[at].type)) {
      layout.spellings.push_back(keep_source_value(input, source_column, plan));
    } else if (!layout.columns[at].type.exact_equality) {
      layout.spellings.push_back(at);
    }
  }
  const auto makes_unique = [&](const Index& index) {
    return index.is_key() && contains_all(source_names, index.columns);
  };
  const bool source_repeats = !std::ranges::any_of(input.source.indexes, makes_unique);
  layout.key_may_repeat = source_repeats || !layout.spellings.empty();
  if (source_repeats && input.spec.incremental_column) {
    layout.rank = keep_source_value(input, incremental_column(input.spec, input.source), plan);
  } else if (source_repeats && layout.history && layout.history->dated_by) {
    layout.rank = keep_source_value(input, plan.request.columns[*layout.history->dated_by], plan);
  }
}

}  // namespace

void choose_key(const PlanInput& input, Plan& plan) {
  const TaskSpec& spec = input.spec;
  Layout& layout = plan.layout;
  plan.shown_key = require_columns(layout.columns, key_names(spec), key_setting(spec), kLoaded);
  if (spec.load_mode != LoadMode::full_refresh) layout.key = plan.shown_key;
  if (plan.shown_key.empty()) plan.shown_key = own_key(layout);

  plan.reconciles = spec.load_mode == LoadMode::full_refresh && !layout.table.inbound.empty();
  if (plan.reconciles) layout.key = plan.shown_key;
  if (plan.reconciles && layout.key.empty()) {
    throw Error(
        ErrorCode::no_unique_index,
        "a foreign key points at " + layout.table.name.display() +
            ", so it must be refreshed by key, but no unique index of it is wholly loaded",
        "Load the columns of its primary key, or name another unique key in primary_key_columns.");
  }
  if (plan.shown_key.empty()) plan.shown_key = source_key(input, plan);
  layout.finds_missing =
      removes_missing(spec, plan) && !spec.incremental_column && !spec.commit_every_rows;
  if (!plan.is_keyed()) return;
  if (spec.load_mode == LoadMode::historical_upsert) {
    plan_history(input, plan);
  } else {
    require_unique_index(layout);
  }
  plan_repeats(input, plan);
}

}  // namespace rowlift
