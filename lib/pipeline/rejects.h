#pragma once

#include "config/pipeline_spec.h"
#include "report/rejects_file.h"
#include "report/report.h"

namespace rowlift {

// The messages that a run skips. Each is on the disk before the position moves past it.
class Rejects {
 public:
  Rejects(const PipelineSpec& spec, Report& report)
      : report_(report),
        file_(with_run_id(spec.rejects_file.value_or(spec.name + ".{run_id}.rejects.jsonl"),
                          report.run_id),
              report.run_id) {}

  void add(const Reject& reject) {
    file_.add(reject);
    report_.rejects_file = file_.path().string();
  }
  void sync() { file_.sync(); }
  void count_committed(int64_t messages) { report_.rows_failed += messages; }

 private:
  Report& report_;
  RejectsFile file_;
};

}  // namespace rowlift
