#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/rejects.h"
#include "pipeline/row_mapper.h"
#include "report/report.h"

namespace rowlift {

using Warn = std::function<void(const std::string&)>;

// A mirror cannot be kept exact from the log alone, and has to be copied again.
struct SnapshotNeeded : std::exception {
  explicit SnapshotNeeded(TableName table) : target(std::move(table)) {}
  TableName target;
};

// One table's way into its open target: the write mode, changes of shape, and the counters.
class Flow {
 public:
  Flow(Route& route, ChangeSink& sink, TableReport& report, Rejects& rejects, Warn warn);
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;

  const Route& route() const { return route_; }
  Target& target() { return *target_; }

  // Writes and commits a snapshot, of no rows if there is no reader. Its rows take the marks from
  // `next` on.
  void load_snapshot(const SourceTable& shape, const Position& position, Reader* reader,
                     Mark& next);

  bool has_shape(const std::shared_ptr<const SourceTable>& shape) const { return shape == shape_; }
  // Throws schema_drift or SnapshotNeeded, before any row of that shape is written.
  void reshape(std::shared_ptr<const SourceTable> shape);
  void write(const TableChanges& changes);
  void end_acceptance() { route_.origin.accepts_change = false; }

  bool has_news() const { return has_news_; }  // Since the last commit.
  TargetCommit prepare_commit(Offset reached, const std::string& token);
  void committed(const Position& position);

 private:
  void judge(const SourceTable& shape);
  void add_columns(const SourceTable& shape);
  void truncate(Mark mark);
  void count(const Change& change, int64_t rows);
  void note_messages(const Messages& messages);
  void write_or_reject(const TableChanges& changes);
  void reject(const MessagePlace& place, std::string column, std::string reason,
              NamedValues values);

  Route& route_;
  ChangeSink& sink_;
  TableReport& report_;
  Rejects& rejects_;
  Warn warn_;
  std::unique_ptr<Target> target_;
  std::shared_ptr<const SourceTable> shape_;
  std::unique_ptr<RowMapper> mapper_;
  std::vector<size_t> picked_;

  bool has_news_ = false;
  std::string topic_token_;  // Empty until it moves.
  ChangeCounts uncommitted_;
  int64_t uncommitted_rejects_ = 0;
  std::optional<int64_t> last_change_at_;
};

}  // namespace rowlift
