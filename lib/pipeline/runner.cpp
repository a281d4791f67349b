#include "pipeline/runner.h"

#include <algorithm>

#include "connector/superseded.h"
#include "core/failure_point.h"
#include "pipeline/follower.h"
#include "pipeline/pipeline.h"
#include "report/log.h"

namespace rowlift {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFirstPause = 100ms;
constexpr std::chrono::milliseconds kLongestPause = 30s;
// With --until-caught-up: about 50 seconds of failures with no progress between them.
constexpr int kMostRetries = 9;

class Runner {
 public:
  Runner(const PipelineSpec& spec, const PipelineOptions& options, Cancellation& signals,
         Report& report)
      : spec_(spec),
        options_(options),
        signals_(signals),
        report_(report),
        tables_(report.tables.emplace()),
        rejects_(spec, report),
        // A stream gets until the connections are cut to reach the end of a transaction.
        subscription_(signals, [this](bool cut) {
          if (cut || !following_) cancellation_.request(signals_.signal(), cut);
        }) {
    for (const TableSpec& table : spec.tables) {
      tables_.push_back({table.source.display(), table.target.display(), table.write_mode()});
    }
  }

  void run() {
    for (int failures = 0; signals_.signal() == 0;) {
      const std::string before = positions();
      try {
        return attempt();
      } catch (const SnapshotNeeded& needed) {
        stale_ = needed.target;
      } catch (const Error& error) {
        following_ = false;
        if (signals_.signal() != 0 && is_retryable(error.code())) break;
        if (positions() != before) failures = 0;
        const bool gives_up = options_.until_caught_up && failures >= kMostRetries;
        if (!started_ || !may_pass(error) || gives_up) throw;
        pause(error, failures++);
      }
    }
    warn("stopped by a signal; what was not committed comes again in the next run");
  }

 private:
  static bool may_pass(const Error& error) {
    if (dynamic_cast<const Superseded*>(&error) != nullptr) return false;
    return is_retryable(error.code()) || error.code() == ErrorCode::commit_unknown;
  }

  std::string positions() const {
    std::string all;
    for (const TableReport& table : tables_) all += table.position.value_or("");
    return all;
  }

  void pause(const Error& error, int failures) const {
    const auto length = std::min(kFirstPause * (1 << std::min(failures, 10)), kLongestPause);
    log::warning(spec_.name + ": " + error.what() + "; connecting again in " +
                 std::to_string(length.count()) + " ms");
    signals_.sleep_for(length);
  }

  void warn(const std::string& warning) {
    if (!contains(report_.warnings, warning)) log::warning(spec_.name + ": " + warning);
    report_.warn(warning);
  }

  void attempt() {
    following_ = false;
    if (stale_) {
      const auto sink = connect_sink(spec_, cancellation_);
      const auto transaction = sink->begin({*stale_});
      transaction->save_state(*stale_, {});
      transaction->commit();
      stale_.reset();
    }
    Pipeline pipeline(spec_, cancellation_, Pipeline::Purpose::run);
    for (const std::string& warning : pipeline.warnings) warn(warning);
    for (const Route& route : pipeline.routes) refuse_second_snapshot(route, *pipeline.sink);
    const bool finds_end = options_.until_caught_up && (!end_ || end_ == kUnnumberedHead);
    const auto has_position = [](const Route& route) { return route.position.has_value(); };
    const Offset head = pipeline.source->attach(
        pipeline.requests(), std::ranges::any_of(pipeline.routes, has_position), finds_end);
    if (finds_end) end_ = head;
    reach_failure_point("attached");

    std::deque<Applier> appliers;
    for (Route& route : pipeline.routes) {
      if (!route.plan.table.exists) create_target(route, *pipeline.sink);
      appliers.emplace_back(route, pipeline, tables_[appliers.size()], rejects_,
                            [this](const std::string& warning) { warn(warning); });
    }
    started_ = true;
    take_snapshots(*pipeline.source, appliers);

    Follower follower(pipeline, appliers);
    following_ = true;
    log::info(spec_.name + ": following " + spec_.source_kind);
    const auto should_stop = [&] {
      if (options_.on_progress) options_.on_progress();
      return signals_.signal() != 0;
    };
    if (!follower.run(end_, should_stop) && end_) {
      warn("stopped by a signal before it had caught up");
    }
  }

  void refuse_second_snapshot(const Route& route, Destination& sink) const {
    if (options_.force || !spec_.snapshot || route.position || !route.spec.append ||
        !route.plan.table.exists || sink.is_empty({route.plan.table.name})) {
      return;
    }
    throw Error(ErrorCode::destination_reset,
                route.target_name() + " has rows and no position, so " +
                    (route.source.is_topic ? "the topic" : "a snapshot") + " may repeat them",
                "Empty it, set source.snapshotMode: none, or run with --force.");
  }

  void create_target(Route& route, Destination& sink) const {
    sink.apply(CreateTable{route.plan});
    reach_failure_point("target_created");
    route.plan.table = sink.describe(route.plan.table.name, {});
    route.origin.target_id = route.plan.table.id;
    log::info(spec_.name + ": created " + route.target_name());
  }

  void take_snapshots(ChangeSource& source, std::deque<Applier>& appliers) const {
    std::vector<Applier*> waiting;
    std::vector<TableRequest> requests;
    for (Applier& applier : appliers) {
      if (applier.route().position) continue;
      waiting.push_back(&applier);
      requests.push_back(applier.route().request);
    }
    if (waiting.empty()) return;
    log::info(spec_.name + ": fixing the point in the log to start from");
    const std::unique_ptr<Snapshot> snapshot = source.snapshot(requests);
    ChangeId next;
    for (size_t at = 0; at < waiting.size(); ++at) {
      const Position& position = snapshot->positions[at];
      next.transaction = position.change_id.transaction - 1;
      if (spec_.snapshot && !waiting[at]->route().source.is_topic) {
        log::info(spec_.name + ": copying " + requests[at].name.display());
      }
      waiting[at]->load_snapshot(snapshot->tables[at], position,
                                 spec_.snapshot ? snapshot->read(at) : nullptr, next);
    }
  }

  const PipelineSpec& spec_;
  const PipelineOptions& options_;
  Cancellation& signals_;
  Report& report_;
  std::vector<TableReport>& tables_;
  Rejects rejects_;
  Cancellation cancellation_;
  std::atomic<bool> following_ = false;
  Cancellation::Subscription subscription_;

  bool started_ = false;
  std::optional<Offset> end_;
  std::optional<Identity> stale_;  // A target whose position is to be forgotten.
};

}  // namespace

void run_pipeline(const PipelineSpec& spec, const PipelineOptions& options, Cancellation& signals,
                  Report& report) {
  Runner(spec, options, signals, report).run();
}

}  // namespace rowlift
