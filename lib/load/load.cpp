#include "load/load.h"

#include "load/delivery.h"
#include "report/log.h"

namespace rowlift {

Load::Load(Task& task, const Plan& run_plan, Transaction& run_transaction, Portion portion,
           Report& run_report)
    : spec(task.spec),
      plan(run_plan),
      transaction(run_transaction),
      report(run_report),
      task_(task),
      portion_(std::move(portion)),
      errors_(spec, plan, report),
      rows_before_(report.rows_read),
      failed_before_(report.rows_failed) {
  if (portion_.position != nullptr) watermark_.emplace(portion_.position->type());
}

void Load::read() {
  if (!plan.stages) return;
  fill_stage();
  if (plan.key_scan && portion_.removes_missing) scan_keys();
  end_read();
  create_target();
  if (rows() == 0) return;
  stage_->seal(rows());
  stage_->confine();
  if (plan.is_keyed()) deduplicated_ = stage_->remove_repeats();
  report.written.deduplicated += deduplicated_;
}

void Load::insert(const std::function<void()>& before_writing) {
  if (plan.stages) {
    if (before_writing) before_writing();
    if (rows() > 0) report.written.inserted += stage_->insert_all();
    return;
  }
  const auto prepare = [&] {
    create_target();
    if (before_writing) before_writing();
  };
  report.written.inserted += extract(*transaction.writer(plan.layout), prepare);
  end_read();
  if (rows() == 0) prepare();
}

Stage* Load::staged_rows() { return rows() > 0 ? stage_.get() : nullptr; }

Stage* Load::present_keys() { return plan.layout.finds_missing || keys_ ? stage_.get() : nullptr; }

void Load::count(const Stage::Changes& changes) {
  Written& written = report.written;
  written.inserted += changes.inserted;
  written.updated += changes.updated;
  written.expired += changes.expired;
  written.unchanged += rows() - (report.rows_failed - failed_before_) - deduplicated_ -
                       changes.inserted - changes.updated;
}

void Load::finish() {
  if (portion_.position != nullptr)
    portion_.position->advance(watermark_.value(), source_has_nulls_, transaction, report);
  errors_.sync();
}

void Load::drop_stages() {
  if (stage_) stage_->drop();
  if (keys_) keys_->drop();
}

ReadRequest Load::request() const {
  ReadRequest request = plan.request;
  request.filter = portion_.filter;
  return request;
}

int64_t Load::extract(RowWriter& writer, const std::function<void()>& before_writing) {
  report.write_path = writer.path();
  const bool reads_whole_table =
      spec.selection.table && spec.selection.where.empty() && request().filter.keeps_all();
  const std::optional<int64_t> expected_rows =
      log::is_watched() && reads_whole_table ? task_.source->estimate_rows() : std::nullopt;
  int64_t taken = 0;
  {
    Extraction extraction(task_.source->open(request()), spec, task_.source_info, plan, writer,
                          report, expected_rows);
    if (extraction.has_more()) before_writing();
    KeyKeeper keep_key;
    if (plan.layout.finds_missing)
      keep_key = [&](int64_t ordinal, const TextRow& key) { stage_->keep_key(ordinal, key); };
    taken = deliver(extraction, writer, transaction, plan.layout, errors_, keep_key);
    extraction.finish(watermark_);
  }
  if (watermark_) {
    source_has_nulls_ = watermark_->saw_null();
    const TaskPosition& position = *portion_.position;
    const bool asks_server = !Watermark::client_can_order(position.type()) && rows() > 0;
    if (const auto greatest = asks_server ? position.greatest(*task_.source) : std::nullopt)
      watermark_->observe(*greatest);
  }
  return taken;
}

void Load::fill_stage() {
  stage_ = transaction.stage(plan.layout, [this](const RejectedRow& row) { errors_.add(row); });
  // With no rows and nothing to delete or expire, the stage is never made.
  const bool always_needed = plan.layout.finds_missing || plan.in_database;
  if (always_needed) stage_->create();
  if (plan.in_database) {
    fill_in_database();
  } else {
    extract(stage_->writer(), [&] {
      if (!always_needed) stage_->create();
    });
  }
}

void Load::fill_in_database() {
  report.write_path = "in_database";
  Names columns;
  for (const size_t column : plan.request.columns)
    columns.push_back(task_.source_info.columns[column].name);
  if (transaction.attempt(
          [&] { report.rows_read = stage_->fill(task_.source->statement(request()), columns); }))
    throw RowsMustTravel();
  for (const auto& [column, original] : plan.checked_columns) {
    if (!stage_->has_difference(column, original)) continue;
    if (plan.layout.columns[column].type.kind != Kind::decimal) throw RowsMustTravel();
    report.warn(rounding_warning(plan.layout.columns[column]));
  }
  for (size_t at = 0; at < plan.layout.loaded; ++at) {
    if (plan.layout.columns[at].replaces_null && stage_->has_nulls(at)) throw RowsMustTravel();
  }
  if (watermark_) {
    source_has_nulls_ = stage_->has_nulls(plan.incremental.value());
    if (const auto greatest = stage_->greatest(plan.incremental.value()))
      watermark_->observe(*greatest);
  }
}

void Load::scan_keys() {
  if (!task_.table.exists || transaction.is_empty(slice())) return;
  const Plan& scan = *plan.key_scan;
  ReadRequest request = scan.request;
  if (portion_.filter.placed) request.filter.placed = Bound{portion_.filter.placed->column};
  Report counts(report.task + " (keys)");
  RowErrors unstorable = RowErrors::for_key_scan(spec, scan, counts);
  keys_ = transaction.stage(scan.layout, {});
  keys_->create();
  {
    Extraction extraction(task_.source->open(request), spec, task_.source_info, scan,
                          keys_->writer(), counts);
    deliver(extraction, keys_->writer(), transaction, scan.layout, unstorable, {});
    std::optional<Watermark> none;
    extraction.finish(none);
  }
  keys_->seal(counts.rows_read);
  stage_->take_keys_from(*keys_);
  report.bytes_read += counts.bytes_read;
}

void Load::end_read() {
  // The bound kept this read from seeing any NULL.
  if (portion_.position != nullptr && portion_.filter.bound)
    source_has_nulls_ = portion_.position->has_nulls(*task_.source);
  if (portion_.closes_source) task_.source.reset();
  if (portion_.checks_min_rows && report.rows_read < spec.min_rows) {
    throw Error(ErrorCode::too_few_rows,
                "the source returned " + std::to_string(report.rows_read) +
                    " rows, and min_rows is " + std::to_string(spec.min_rows),
                "Check the source and its filter, or lower min_rows. Nothing was changed.");
  }
}

void Load::create_target() {
  if (!plan.creates) return;
  TableInfo target = plan.layout.table;
  target.name = task_.table.name;
  transaction.create(target, task_.table);
}

}  // namespace rowlift
