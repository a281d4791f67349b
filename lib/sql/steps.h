#pragma once

#include <string>

#include "sql/staging.h"

// The steps of a Stage; engine/stage.h says what each does.
namespace rowlift::sql {

// confine.cpp
void confine(Staging& stage);

// repeats.cpp
int64_t remove_repeats(Staging& stage);

// merge.cpp
int64_t insert_all(Staging& stage);
Stage::Changes merge(Staging& stage);

// delete_missing.cpp
Stage::Share count_missing(Staging& stage);
int64_t delete_missing(Staging& stage, bool spare_referenced);
void require_readable_child(const ForeignKey& key);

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
