#include <algorithm>

#include "task/plan/planning.h"

namespace rowlift {
namespace {

// Whether the client can tell, as the server would, that two values of a key are one.
bool pairs_in_client(const WritePlan& write, const std::vector<size_t>& key) {
  return std::ranges::none_of(key, [&](size_t at) {
    const Kind kind = write.columns[at].type.kind;
    return is_float(kind) || is_opaque(kind) || kind == Kind::json || kind == Kind::set;
  });
}

// Whether each stored row can be found by it.
bool names_stored_rows(const WritePlan& write, const std::vector<size_t>& key) {
  const auto is_nullable = [&](size_t at) { return write.columns[at].nullable; };
  return std::ranges::none_of(key, is_nullable) &&
         std::ranges::any_of(write.table.indexes, [&](const Index& index) {
           return index.is_key() && same_set(index.columns, write.names_at(key));
         });
}

}  // namespace

void plan_comparison(const PlanInput& input, Plan& plan) {
  const TaskSpec& spec = input.spec;
  const WritePlan& write = plan.write;
  if (plan.in_database || write.creates || spec.loads_in_parts()) return;
  const bool is_asked = spec.destination.reconcile || spec.scope.repairs;
  if (!plan.is_keyed()) {
    if (!is_asked) return;
    const bool is_unique = names_stored_rows(write, plan.shown_key);
    const bool has_key = pairs_in_client(write, plan.shown_key) && (is_unique || !write.clears());
    plan.comparison = {.is_required = true,
                       .key = has_key ? plan.shown_key : std::vector<size_t>(),
                       .key_is_unique = is_unique,
                       // An older state of a row is then told from a row that the source lacks.
                       .keys_repeat = has_key && !is_unique};
    return;
  }
  const CompareFirst choice = spec.destination.compare_first;
  if (choice == CompareFirst::never || !pairs_in_client(write, write.key)) return;
  const auto is_converted = [&](size_t spelling) { return spelling >= write.loaded; };
  plan.comparison = {.is_required = choice == CompareFirst::always || spec.destination.reconcile,
                     .key = write.key,
                     .keys_repeat = plan.source_repeats_keys ||
                                    std::ranges::any_of(write.spellings, is_converted)};
}

std::vector<size_t> columns_to_compare(const Plan& plan, const SourceInfo& source) {
  const WritePlan& write = plan.write;
  std::vector<size_t> compared;
  for (size_t at = 0; at < write.loaded; ++at) {
    const auto among = [&](const std::vector<size_t>& columns) {
      return std::ranges::count(columns, at) > 0;
    };
    // A history's untracked value is never written to a current version, but may get its row
    // refused.
    const bool may_refuse =
        !write.slice.empty() ||
        !holds_every(source.columns[plan.request.columns[at]].type, write.columns[at].type);
    if (!write.history || may_refuse || among(write.key) || among(write.history->tracked) ||
        among(write.history->overwritten)) {
      compared.push_back(at);
    }
  }
  return compared;
}

}  // namespace rowlift
