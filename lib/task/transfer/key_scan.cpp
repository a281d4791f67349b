#include "task/transfer/key_scan.h"

#include "task/transfer/delivery.h"

namespace rowlift {

KeyScan::KeyScan(Task& task, const Plan& scan, const Filter& filter, Transaction& transaction)
    : stage_(transaction.stage(scan.layout, {})) {
  ReadRequest request = scan.request;
  request.filter = filter;
  Report counts(task.spec.name + " (keys)");
  RowErrors unstorable = RowErrors::for_key_scan(task.spec, scan, counts);
  stage_->create();
  {
    Extraction extraction(task.source->open(request), task.spec, task.source_info, scan,
                          stage_->writer(), counts);
    deliver(extraction, stage_->writer(), transaction, scan.layout, unstorable, {});
    std::optional<Watermark> none;
    extraction.finish(none);
  }
  stage_->seal(counts.rows_read);
  bytes_read_ = counts.bytes_read;
}

}  // namespace rowlift
