#pragma once

#include <string>

#include "connectors/sql/staging.h"

// The steps of a Stage; engine/stage.h says what each does.
namespace rowlift::sql {

// confine.cpp
void confine(Staging& stage);

// lookalikes.cpp
Stage::Lookalikes find_lookalikes(Staging& stage);
void reject_lookalikes(Staging& stage, const Staging& source_keys, bool complete);
// `columns`, and those of the key that the table may spell otherwise.
std::vector<size_t> with_loose_key(const Staging& stage, std::vector<size_t> columns);
// Makes `update`, a step that sets `updated` in the stored rows that meet `condition`, also give
// their keys the staged spelling.
Staging::Step respelling(Staging& stage, const Staging::Step& update,
                         const std::vector<size_t>& updated, const std::string& condition);

// stored_rows.cpp
int64_t save_stored_rows(Staging& stage);
int64_t restore_kept_rows(Staging& stage);

// repeats.cpp
int64_t remove_repeats(Staging& stage);

// row_match.cpp
Stage::Matched drop_stored(Staging& stage, const RowMatch& match);
std::vector<size_t> unmatched_columns(Staging& stage, const RowMatch& match);
void drop_superseded(Staging& stage, std::optional<size_t> stamp, const Staging* newer);
TextRow values_of_absent_keys(Staging& stage, const ColumnInfo& column,
                              const std::optional<std::string>& highest, int64_t limit);

// merge.cpp
int64_t insert_all(Staging& stage);
Stage::Changes merge(Staging& stage);

// delete_missing.cpp
Stage::Share count_missing(Staging& stage);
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
Stage::Changes add_versions(Staging& stage, const std::string& instant);
int64_t expire_missing(Staging& stage, const std::string& instant);
// Returns whether some row awaits adoption.
bool check_history(Session& session, const Dialect& dialect, const Layout& layout);
void adopt_rows(Session& session, const Dialect& dialect, const Layout& layout,
                const std::string& instant);

// "id = 1, region = eu" for the first row of `from_where`, or nothing if it has none.
std::optional<std::string> first_key(Session& session, const Dialect& dialect, const Layout& layout,
                                     const std::string& from_where);

}  // namespace rowlift::sql
