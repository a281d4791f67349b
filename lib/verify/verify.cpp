#include "verify/verify.h"

#include <algorithm>
#include <future>

#include "core/text.h"
#include "task/task.h"
#include "verify/matching.h"

namespace rowlift {
namespace {

// Rows with no key are shown by this many of their first columns.
constexpr size_t kShownWithoutKey = 4;

// The places in the write plan of the columns that a run keeps equal to the source's.
std::vector<size_t> compared_columns(const Plan& plan) {
  const WritePlan& write = plan.write;
  std::vector<size_t> compared;
  for (size_t at = 0; at < write.loaded; ++at) {
    if (!write.history || std::ranges::count(write.key, at) > 0 ||
        std::ranges::count(write.history->tracked, at) > 0 ||
        std::ranges::count(write.history->overwritten, at) > 0) {
      compared.push_back(at);
    }
  }
  return compared;
}

Comparison comparison_for(const Task& task, const Plan& plan, const std::vector<size_t>& compared) {
  Comparison comparison{.one_row_per_key = plan.is_keyed(),
                        .allows_extra = !plan.mode.replaces() && !plan.removes_missing};
  for (const size_t at : compared) {
    comparison.columns.push_back(plan.write.columns[at]);
    comparison.source_types.push_back(task.source_info.columns[plan.request.columns[at]].type);
  }
  for (const size_t at : plan.shown_key) {
    comparison.key.push_back(std::ranges::find(compared, at) - compared.begin());
  }
  comparison.shown = comparison.key;
  for (size_t at = 0; comparison.key.empty() && at < std::min(compared.size(), kShownWithoutKey);) {
    comparison.shown.push_back(at++);
  }
  return comparison;
}

// A side that is being read. Its reader comes last, so that it goes first.
struct Side {
  Side(const Comparison& comparison, Reading reading, Source& source, const ReadRequest& request)
      : digest(comparison, std::move(reading)), reader(std::move(source.open(request).front())) {}

  Digest digest;
  std::unique_ptr<Reader> reader;
};

Side open_source_side(Task& task, const Plan& plan, const std::vector<size_t>& compared,
                      const Comparison& comparison) {
  Reading reading{comparison.source_types, task.spec.source.timezone,
                  task.spec.errors.zero_dates_to_null, task.spec.errors.rounds_decimals};
  ReadRequest request;
  if (!task.spec.source.selection.watermark_places.empty()) {
    request.filter.placed = Bound{plan.request.columns[plan.incremental.value()]};
  }
  for (const size_t at : compared) request.columns.push_back(plan.request.columns[at]);
  if (plan.write.rank) {
    const size_t rank = plan.request.columns[*plan.write.rank];
    const Kind kind = task.source_info.columns[rank].type.kind;
    if (is_fixed_width(kind) || is_number(kind)) {
      reading.rank_kind = kind;
      reading.rank = request.columns.size();
      request.columns.push_back(rank);
    }
  }
  return {comparison, std::move(reading), *task.source, request};
}

Side open_destination_side(Source& table, const Task& task, const Plan& plan,
                           const Comparison& comparison) {
  Selection selection{task.table.name, names_of(comparison.columns), plan.write.slice};
  selection.applies_row_security = true;
  selection.timezone = "UTC";
  const std::optional<HistoryPlan>& history = plan.write.history;
  const bool has_flag = history && position_of(task.table.columns, history->flag.name);
  if (has_flag) selection.columns.push_back(history->flag.name);
  Reading reading;
  ReadRequest request;
  for (const ColumnInfo& column : table.describe(selection).columns) {
    request.columns.push_back(reading.types.size());
    reading.types.push_back(column.type);
  }
  if (has_flag) {
    reading.counts = [kind = reading.types.back().kind, adopts = history->adopts_rows](
                         const Batch& batch, size_t row) {
      const std::optional<std::string> flag = text_of(kind, batch.columns.back(), row);
      // true, Y, or 1 as any type spells it.
      return flag ? flag->find_first_of("tY1") != std::string::npos : adopts;
    };
  }
  return {comparison, std::move(reading), table, request};
}

void read_both(Side& first, Side& second) {
  std::mutex turn;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto read = [&](Side& side, Side& other) {
    try {
      side.digest.read(*side.reader, turn);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (failure) return;
      failure = std::current_exception();
      other.reader->cancel();
    }
  };
  std::future<void> beside = std::async(std::launch::async, [&] { read(first, second); });
  read(second, first);
  beside.get();
  if (failure) std::rethrow_exception(failure);
}

void name_left_out(const Task& task, const Plan& plan, const std::vector<size_t>& compared,
                   Verdict& verdict) {
  const std::vector<size_t>& read = plan.request.columns;
  Names unloaded;
  for (size_t column = 0; column < task.source_info.columns.size(); ++column) {
    const auto at = static_cast<size_t>(std::ranges::find(read, column) - read.begin());
    if (at < plan.write.loaded && std::ranges::count(compared, at) > 0) continue;
    const std::string& name =
        verdict.not_compared.emplace_back(task.source_info.columns[column].name);
    if (at >= plan.write.loaded) unloaded.push_back(name);
  }
  if (unloaded.empty()) return;
  verdict.warnings.push_back("the task does not load the source's column" +
                             std::string(unloaded.size() > 1 ? "s " : " ") + join(unloaded) +
                             ", so the comparison leaves " + (unloaded.size() > 1 ? "them" : "it") +
                             " out");
}

void describe_comparison(const Comparison& comparison, Verdict& verdict) {
  for (const size_t at : comparison.key) verdict.key.push_back(comparison.columns[at].name);
  for (const size_t at : comparison.shown) verdict.shown.push_back(comparison.columns[at].name);
  verdict.allows_extra = comparison.allows_extra;
  for (size_t at = 0; at < comparison.columns.size() && !verdict.matches(); ++at) {
    const ColumnInfo& column = comparison.columns[at];
    if (!is_compared_as_text(comparison.source_types[at], column.type)) continue;
    verdict.warnings.push_back("column " + column.name + " is compared as text, so a value that " +
                               column.type.name + " spells in its own way counts as differing");
  }
}

}  // namespace

Verdict verify_task(const TaskSpec& spec, Cancellation& cancellation) {
  Task task(spec, cancellation);
  if (!task.table.exists) {
    throw Error(ErrorCode::table_not_found,
                "destination: the table " + task.table.name.display() + " does not exist",
                "Create it, as `rowlift ddl FILE` prints it, and run the task first.");
  }
  task.refuse_secret_names();
  PlanInput input = task.plan_input();
  input.may_stay_in_database = false;
  const Plan plan = make_plan(input);
  const std::vector<size_t> compared = compared_columns(plan);
  const Comparison comparison = comparison_for(task, plan, compared);

  const std::unique_ptr<Source> table = task.connector.destination_as_source();
  Side destination = open_destination_side(*table, task, plan, comparison);
  Side source = open_source_side(task, plan, compared, comparison);
  read_both(source, destination);

  Verdict verdict{spec.name, std::string(name_of(spec.load_mode)), source.digest.rows(),
                  destination.digest.rows()};
  verdict.warnings = task.source_info.warnings;
  match_rows(comparison, source.digest, destination.digest, verdict);
  describe_comparison(comparison, verdict);
  name_left_out(task, plan, compared, verdict);
  return verdict;
}

}  // namespace rowlift
