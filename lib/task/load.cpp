#include "task/load.h"

#include "report/log.h"
#include "task/late/loaded_rows.h"
#include "task/transfer/delivery.h"

namespace rowlift {

Load::Load(Task& task, const Plan& run_plan, Transaction& run_transaction, Chunk chunk,
           Report& run_report)
    : spec(task.spec),
      plan(run_plan),
      transaction(run_transaction),
      report(run_report),
      task_(task),
      chunk_(std::move(chunk)),
      errors_(spec, plan, report),
      rows_before_(report.rows_read),
      failed_before_(report.rows_failed),
      late_(chunk_.position != nullptr ? chunk_.position->late_rows() : nullptr) {
  if (chunk_.position != nullptr) watermark_.emplace(chunk_.position->column().type());
  if (late_ != nullptr) errors_.remember_in(late_->window().rejected);
}

void Load::read() {
  require_own_slice();
  if (plan.layout.spares_rejected && task_.table.exists && !transaction.is_empty(task_.slice()))
    old_rows.emplace(plan, transaction, report);
  if (!plan.stages) return;
  fill_stage();
  check_lookalike_keys();
  end_read();
  create_target();
  if (last_ordinal_ == 0) return;
  stage_->seal(last_ordinal_);
  stage_->confine();
  if (plan.is_keyed()) deduplicated_ = stage_->remove_repeats();
  if (chunk_.position != nullptr) drop_rows_read_before();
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
  report.written.inserted += extract_main(*transaction.writer(plan.layout), prepare);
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

void Load::require_own_slice() {
  TablePart shared = slice();
  for (const auto& rival : spec.destination.rival_slices)
    shared.other_slices.push_back(rival.second);
  if (shared.other_slices.empty() || plan.creates || transaction.is_empty(shared)) return;
  for (const auto& [rival, condition] : spec.destination.rival_slices) {
    shared.other_slices = {condition};
    if (transaction.is_empty(shared)) continue;
    throw Error(ErrorCode::invalid_file,
                "the tasks " + spec.name + " and " + rival + " write the same table, and some of " +
                    "its rows meet the destination.where of both, so one would remove the other's",
                "Write conditions that no row can meet together. Nothing was changed.");
  }
}

void Load::finish() {
  require_own_slice();
  if (spec.watermark.on_late_row == OnLateRow::fail && report.written.late > 0) {
    throw Error(ErrorCode::late_row,
                std::to_string(report.written.late) +
                    " of the source's rows came or changed at or below the watermark, and "
                    "on_late_row is fail",
                "Nothing was committed. To load them, run once with --set on_late_row=load.");
  }
  if (chunk_.position != nullptr && chunk_.moves_watermark)
    chunk_.position->advance(watermark_.value(), transaction, report);
  errors_.sync();
}

void Load::drop_stages() {
  if (stage_) stage_->drop();
  if (keys_) keys_->stage().drop();
  if (newer_keys_) newer_keys_->stage().drop();
}

ReadRequest Load::request(const Filter& filter) const {
  ReadRequest request = plan.request;
  request.filter = filter;
  return request;
}

int64_t Load::extract_main(RowWriter& writer, const std::function<void()>& before_writing) {
  if (!chunk_.reads_rows) return 0;
  if (chunk_.sorted != nullptr) return extract(chunk_.sorted->open_chunk(), writer, before_writing);
  const bool reads_whole_table = spec.source.selection.table &&
                                 spec.source.selection.where.empty() && chunk_.filter.keeps_all();
  const std::optional<int64_t> expected_rows =
      log::is_watched() && reads_whole_table ? task_.source->estimate_rows() : std::nullopt;
  return extract(task_.source->open(request(chunk_.filter)), writer, before_writing, expected_rows);
}

int64_t Load::extract(std::vector<std::unique_ptr<Reader>> readers, RowWriter& writer,
                      const std::function<void()>& before_writing,
                      std::optional<int64_t> expected_rows) {
  report.write_path = writer.path();
  Extraction extraction(std::move(readers), spec, task_.source_info, plan, writer, report,
                        expected_rows, last_ordinal_);
  if (extraction.has_more()) before_writing();
  KeyKeeper keep_key;
  if (plan.layout.finds_missing)
    keep_key = [&](int64_t ordinal, const TextRow& key) { stage_->keep_key(ordinal, key); };
  if (old_rows) keep_key = std::bind_front(&OldRows::spare, &*old_rows);
  const int64_t taken = deliver(extraction, writer, transaction, plan.layout, errors_, keep_key);
  last_ordinal_ += extraction.finish(watermark_);
  return taken;
}

void Load::fill_stage() {
  stage_ = transaction.stage(plan.layout, [this](const RejectedRow& row) {
    errors_.add(row);
    if (old_rows) old_rows->spare_staged(row);
  });
  // With no rows and nothing to delete or expire, the stage is never made.
  bool is_made = false;
  const auto make = [&] {
    if (!std::exchange(is_made, true)) stage_->create();
  };
  if (plan.layout.finds_missing || plan.in_database) make();
  if (plan.key_scan && chunk_.removes_missing) scan_keys();
  if (plan.newer_keys) scan_newer_keys();

  if (const auto late =
          late_ != nullptr && chunk_.reads_late_rows ? late_->filter() : std::nullopt) {
    errors_.begin_late_rows();
    if (plan.in_database) {
      fill_in_database(*late);
    } else {
      extract(task_.source->open(request(*late)), stage_->writer(), make);
    }
    read_again_ = last_ordinal_;
    report.written.late += read_again_;
    errors_.end_late_rows(read_again_);
  }
  if (plan.in_database) {
    fill_in_database(chunk_.filter);
    check_filled_stage();
  } else {
    extract_main(stage_->writer(), make);
  }
}

void Load::fill_in_database(const Filter& filter) {
  report.write_path = "in_database";
  Names columns;
  for (const size_t column : plan.request.columns)
    columns.push_back(task_.source_info.columns[column].name);
  ReadRequest enclosed = request(filter);
  enclosed.is_subquery = true;
  int64_t filled = 0;
  transaction.read_as_source(
      spec.source.selection, task_.source->statement(enclosed), task_.source_info.columns,
      [&](const std::string& select) {
        if (transaction.attempt([&] { filled = stage_->fill(select, columns, last_ordinal_); }))
          throw NeedsClientConversion();
      });
  report.rows_read += filled;
  last_ordinal_ += filled;
}

void Load::check_filled_stage() {
  for (const auto& [column, original] : plan.checked_columns) {
    if (!stage_->has_difference(column, original)) continue;
    if (plan.layout.columns[column].type.kind != Kind::decimal || plan.layout.exact_decimals)
      throw NeedsClientConversion();
    report.warn(rounding_warning(plan.layout.columns[column]));
  }
  for (size_t at = 0; at < plan.layout.loaded; ++at) {
    if (plan.layout.columns[at].replaces_null && stage_->has_nulls(at))
      throw NeedsClientConversion();
  }
  if (!watermark_) return;
  if (const auto greatest = stage_->greatest(plan.incremental.value()))
    watermark_->observe(*greatest);
}

void Load::scan_keys() {
  if (!task_.table.exists || transaction.is_empty(slice())) return;
  Filter every_row;
  if (chunk_.filter.placed) every_row.placed = Bound{chunk_.filter.placed->column};
  const KeyScan& keys = keys_.emplace(task_, *plan.key_scan, every_row, transaction);
  stage_->take_keys_from(keys.stage());
  report.bytes_read += keys.bytes_read();
  // A row that was deleted may have come back as it was, with its old stamp.
  if (late_ != nullptr && chunk_.reads_late_rows && late_->reads_from_watermark())
    late_->add_absent_keys(*stage_);
}

void Load::scan_newer_keys() {
  Filter later = chunk_.filter;
  later.bound = std::exchange(later.end, std::nullopt);
  report.bytes_read +=
      newer_keys_.emplace(task_, *plan.newer_keys, later, transaction).bytes_read();
}

// Of the rows that were read again, only those that have come or changed count as read.
void Load::drop_rows_read_before() {
  const WatermarkColumn& column = chunk_.position->column();
  if (read_again_ > 0) {
    const Stage::Matched matched = drop_loaded_rows(column, *stage_, read_again_, late_->findings(),
                                                    chunk_.position->before());
    const int64_t not_late = read_again_ - errors_.late_rejects() - matched.left;
    report.rows_read -= not_late;
    report.written.late -= not_late;
    deduplicated_ -= std::min(deduplicated_, not_late - matched.held);
    check_min_rows();
  }
  if (spec.scope.is_backfill() && plan.is_keyed()) {
    stage_->drop_superseded(column.client_can_order() ? column.loaded_as_it_is() : std::nullopt,
                            newer_keys_ ? &newer_keys_->stage() : nullptr);
  }
  report.written.unchanged +=
      drop_overlap(column, chunk_.position->overlap(), *stage_, read_again_ + 1, last_ordinal_);
}

void Load::end_read() {
  if (chunk_.closes_source) task_.source.reset();
  if (read_again_ == 0) check_min_rows();
}

void Load::check_min_rows() const {
  if (!chunk_.checks_min_rows || report.rows_read >= spec.limits.min_rows) return;
  throw Error(ErrorCode::too_few_rows,
              "the source returned " + std::to_string(report.rows_read) +
                  " rows, and min_rows is " + std::to_string(spec.limits.min_rows),
              "Check the source and its filter, or lower min_rows. Nothing was changed.");
}

void Load::create_target() {
  if (!plan.creates) return;
  TableInfo target = plan.layout.table;
  target.name = task_.table.name;
  transaction.create(target, task_.table);
}

}  // namespace rowlift
