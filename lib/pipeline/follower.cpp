#include "pipeline/follower.h"

#include <algorithm>

#include "core/calendar.h"

namespace rowlift {
namespace {

constexpr int64_t kBacklogAge = 3 * kSecond;

ChangeSource& following(ChangeSource& source, std::deque<Flow>& flows) {
  std::vector<FollowedTable> tables;
  tables.reserve(flows.size());
  for (Flow& flow : flows) {
    tables.push_back(
        {flow.route().request, flow.route().position.value(), flow.target().unfinished()});
  }
  source.follow(tables);
  return source;
}

}  // namespace

Follower::Follower(ChangeSource& source, ChangeSink& sink, std::deque<Flow>& flows)
    : sink_(sink),
      pace_(sink.pace()),
      flows_(flows),
      changes_(following(source, flows), durable()) {}

bool Follower::run(std::optional<Offset> end, const std::function<bool()>& should_stop) {
  for (;;) {
    deliver(next_batch());
    if (!at_boundary_) continue;
    const bool at_end = end && (reached_ >= *end || at_head_);
    if (at_end || should_stop()) {
      if (at_end) std::ranges::for_each(flows_, &Flow::end_acceptance);
      commit(true);
      // A sink may hold a commit back, to finish a range that it stored before a crash.
      const bool held_back = durable() < reached_;
      if (!held_back || should_stop()) return at_end && !held_back;
    } else if (Clock::now() >= all_committed_at_ + pace_.idle_interval) {
      commit(true);
    } else if (is_commit_due()) {
      commit(false);
    }
  }
}

ChangeBatch Follower::next_batch() {
  try {
    return changes_.next();
  } catch (const Error& error) {
    // What came before stands, even if the source can go no further.
    if (!is_retryable(error.code()) && at_boundary_) commit(false);
    throw;
  }
}

void Follower::deliver(const ChangeBatch& batch) {
  for (size_t at = 0; at < flows_.size(); ++at) {
    if (flows_[at].has_shape(batch.tables[at].table)) continue;
    // What came before stands, even if the new shape stops the pipeline.
    if (std::exchange(at_boundary_, false)) commit(false);
    flows_[at].reshape(batch.tables[at].table);
  }
  in_backlog_ = false;
  const int64_t now = timestamp_now();
  for (size_t at = 0; at < flows_.size(); ++at) {
    const TableChanges& table = batch.tables[at];
    flows_[at].write(table);
    if (table.changes.empty()) continue;
    uncommitted_bytes_ += table.rows.bytes_read;
    in_backlog_ = now - table.changes.back().committed_at > kBacklogAge;
  }
  at_boundary_ = batch.at_boundary;
  at_head_ = batch.at_head;
  reached_ = batch.reached;
  token_ = batch.token;
}

bool Follower::is_commit_due() const {
  if (std::ranges::any_of(flows_, [](Flow& flow) { return flow.target().wants_commit(); }))
    return true;
  const auto elapsed = Clock::now() - committed_at_;
  return uncommitted_bytes_ >= pace_.bytes || elapsed >= pace_.backlog_interval ||
         (elapsed >= pace_.interval && !in_backlog_);
}

void Follower::commit(bool idle_too) {
  std::vector<Flow*> flows;
  std::vector<TargetCommit> commits;
  for (Flow& flow : flows_) {
    const bool moves = Mark{reached_, 0} > flow.route().position.value().mark;
    if (!moves || (!idle_too && !flow.has_news())) continue;
    flows.push_back(&flow);
    commits.push_back(flow.prepare_commit(reached_, token_));
  }
  if (idle_too) all_committed_at_ = Clock::now();
  if (commits.empty()) return;
  sink_.commit(commits);
  for (size_t at = 0; at < flows.size(); ++at) flows[at]->committed(commits[at].state.position);
  changes_.acknowledge(durable());
  uncommitted_bytes_ = 0;
  committed_at_ = Clock::now();
}

Offset Follower::durable() const {
  Offset least = flows_.front().target().durable().transaction;
  for (Flow& flow : flows_) least = std::min(least, flow.target().durable().transaction);
  return least;
}

}  // namespace rowlift
