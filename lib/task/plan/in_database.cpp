#include "task/plan/column_names.h"
#include "task/plan/planning.h"

namespace rowlift {
namespace {

// What a server does with a value that does not fit, when it converts by itself.
enum class Misfit { fails, shows_in_comparison, may_pass_unseen };

Misfit misfit_of(const Type& from, const Type& to, const TaskSpec& spec) {
  if (from.kind == Kind::enumeration && from.name != to.name) return Misfit::may_pass_unseen;
  if (holds_every(from, to)) return Misfit::fails;
  const auto is_exact = [](Kind kind) { return is_whole(kind) || kind == Kind::decimal; };
  if (is_exact(from.kind) && is_exact(to.kind) && !to.allows_zero) {
    return is_whole(from.kind) && to.scale.value_or(0) >= 0 ? Misfit::fails
                                                            : Misfit::shows_in_comparison;
  }
  if (from.kind == Kind::text && to.kind == Kind::text) return Misfit::shows_in_comparison;
  // The query runs in the login's zone, unless the file names one.
  const bool in_utc = !spec.source.selection.timezone.empty() && spec.source.timezone.is_utc();
  const bool same_clock =
      from.kind == to.kind || (is_timestamp(from.kind) && is_timestamp(to.kind) && in_utc);
  if (same_clock && (is_calendar(to.kind) || to.kind == Kind::time)) {
    return from.scale <= to.scale ? Misfit::fails : Misfit::shows_in_comparison;
  }
  const bool widens = from.kind == to.kind
                          ? to.kind == Kind::binary && !to.fixed_length
                          : from.kind == Kind::float32 && to.kind == Kind::float64 && !to.scale;
  return widens ? Misfit::fails : Misfit::may_pass_unseen;
}

}  // namespace

void plan_in_database(const PlanInput& input, Plan& plan) {
  const TaskSpec& spec = input.spec;
  if (!spec.destination.in_database || !input.may_stay_in_database) return;
  if (spec.destination.reconcile || spec.scope.repairs) return;  // The client compares the rows.
  const auto travels = [&](const std::string& why) {
    plan.warnings.push_back("the rows pass through rowlift, because " + why);
  };
  if (plan.removes_missing && !plan.write.finds_missing)
    return travels("the rows and the keys must be read in one snapshot");
  if (const auto& history = plan.write.history;
      history && history->dated_by &&
      misfit_of(source_type(input, plan, *history->dated_by),
                plan.write.columns[*history->dated_by].type, spec) != Misfit::fails) {
    return travels("effective_date_from has another type than the history columns");
  }
  std::vector<size_t> compared;
  for (size_t at = 0; at < plan.write.loaded; ++at) {
    const ColumnInfo& to = plan.write.columns[at];
    const Type& from = source_type(input, plan, at);
    Misfit misfit = misfit_of(from, to.type, spec);
    // The value to compare with may itself be rounded, if it has more places than a column can.
    if (misfit == Misfit::shows_in_comparison && from.kind == Kind::decimal &&
        input.derive_column(to.name, from, {0, true}).type.scale < from.scale) {
      misfit = Misfit::may_pass_unseen;
    }
    if (misfit == Misfit::may_pass_unseen) {
      return travels("column " + to.name + " converts from " + from.name + " to " + to.type.name +
                     "; a cast in the query would keep them in the database");
    }
    if (misfit == Misfit::shows_in_comparison) compared.push_back(at);
  }
  if (spec.watermark.column) {
    const size_t column = incremental_column(spec, input.source);
    if (input.source.columns[column].type.kind == Kind::text)
      return travels("only the source can order a watermark of text");
    plan.incremental = keep_source_value(input, column, plan);
  }
  for (const size_t at : compared)
    plan.write.checked_columns.emplace_back(
        at, keep_source_value(input, plan.request.columns[at], plan));
  plan.in_database = true;
}

}  // namespace rowlift
