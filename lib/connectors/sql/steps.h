#pragma once

#include <string>

#include "connectors/sql/sql_transaction.h"
#include "connectors/sql/staging.h"

// The steps of a TableWrite, most of them between a staging table and the destination table.
// connector/table_write.h says what they are for. A row that cannot land goes to the RejectSink and
// takes no part in later steps, except that its key counts as present.
namespace rowlift::sql {

// confine.cpp
void confine(Staging& stage);

// lookalikes.cpp
Answer find_lookalikes(Staging& stage);
void reject_lookalikes(Staging& stage, const Staging& source_keys, bool complete);
// `columns`, and those of the key that the table may spell otherwise.
std::vector<size_t> with_loose_key(const Staging& stage, std::vector<size_t> columns);
// Makes `update`, a step that sets `updated` in the stored rows that meet `condition`, also give
// their keys the staged spelling.
Staging::Step respelling(Staging& stage, const Staging::Step& update,
                         const std::vector<size_t>& updated, const std::string& condition);

// delivery.cpp
// Each row that could not convert or is refused goes to `reject`, and later, between two
// statements, to `keep_key`. `skips` is as in TableWrite::send().
struct Rejection {
  const RejectSink& reject;
  RejectSink keep_key;
  bool skips = false;
};
// Writes every batch, and returns how many rows landed.
int64_t deliver(const NextBatch& next, RowWriter& writer, SqlTransaction& transaction,
                const WritePlan& plan, const Rejection& rejection);

// row_lookup.cpp
std::vector<std::optional<TextRow>> look_up(Session& session, const Dialect& dialect,
                                            const WritePlan& plan, const RowLookup& lookup);

// fill.cpp
// Runs `select`, whose `columns` stand in the plan's order. Throws Refusal.
int64_t fill(Staging& stage, const std::string& select, const Names& columns, int64_t last_ordinal);
// Finds out what the server's conversions did to those rows.
Copied check_filled(Staging& stage, std::optional<size_t> stamp);

// repeats.cpp
int64_t remove_repeats(Staging& stage);

// row_match.cpp
Sifted drop_stored(Staging& stage, const StoredRows& match);
std::vector<size_t> unmatched_columns(Staging& stage, const StoredRows& match);
void drop_superseded(Staging& stage, std::optional<size_t> stamp, const Staging* newer);
TextRow values_of_absent_keys(Staging& stage, const AbsentKeys& wanted);

// matched_rows.cpp
std::string compared_rows(const Staging& stage);  // For a FROM clause, with its WHERE.
// Sets Staging::unmatched to the `count` rows of `listed`, and those that compared_rows() left out.
// Returns how many they are, or nothing if the table does not have just those.
std::optional<int64_t> note_unmatched(Staging& stage, const Staging& listed, int64_t count);

// unique_values.cpp
bool may_trade_unique_values(const WritePlan& plan);
// Runs `step` for all the rows at once, if need be after their unique values have made way. Returns
// nothing, and changes nothing, if it is refused all the same.
std::optional<Counts> write_past_unique_values(Staging& stage, const Staging::Step& step,
                                               const std::vector<size_t>& updated);
// Updates the rows that it can, again and again while that frees values for others.
int64_t update_in_passes(Staging& stage, const Staging::Step& update);

// merge.cpp
int64_t insert_all(Staging& stage);
Counts merge(Staging& stage);

// delete_missing.cpp
Answer count_missing(Staging& stage);
// Fails if a row that stays refers to one of them. With `spare_referenced` it leaves, for a later
// call, those that the transaction's tables refer to.
int64_t delete_missing(Staging& stage, bool spare_referenced);
void require_readable_child(const ForeignKey& key);

// version_dates.cpp
// Rejects the rows whose effective_date_from can start no version.
void check_source_dates(Staging& stage);
// Fits each new version in after the stored ones of its key, or rejects its row. Returns how many
// stored versions it made current again instead.
int64_t place_versions(Staging& stage, const std::string& instant);

// history.cpp
// Of d: it is a current version, or the table keeps no history.
std::string stands_for_key(const Staging& stage);
Counts add_versions(Staging& stage, const std::string& instant);
int64_t expire_missing(Staging& stage, const std::string& instant);
// HistoryPlan::now, as text that both date columns hold exactly.
std::string instant_of(const HistoryPlan& history);
// Refuses a table with two current rows for a key. Returns whether some row awaits adoption.
bool check_history(Session& session, const Dialect& dialect, const WritePlan& plan);
void adopt_rows(Session& session, const Dialect& dialect, const WritePlan& plan,
                const std::string& instant);

// "id = 1, region = eu" for the first row of `from_where`, or nothing if it has none.
std::optional<std::string> first_key(Session& session, const Dialect& dialect,
                                     const WritePlan& plan, const std::string& from_where);

}  // namespace rowlift::sql
