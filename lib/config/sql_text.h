#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/endpoint.h"

namespace rowlift::config {

// The text less its closing semicolon and trailing comments, so that it can stand in parentheses.
// Throws Error if it is empty, unfinished, or more than one statement.
std::string single_statement(
    std::string_view sql, const char* if_several = "remove all that follows the first semicolon");

// The same, for what follows a WHERE.
std::string condition(std::string_view sql);

// Of one statement: the offsets of :watermark outside its strings and comments.
std::vector<size_t> find_watermark_places(std::string_view sql);

bool has_order_by(std::string_view sql);

// Whether one statement may end the transaction that it runs in.
bool may_end_transaction(std::string_view sql, bool ddl_commits);

// Whether a condition may keep other rows in another time zone: it calls a function, casts, or
// holds something like a date.
bool may_depend_on_zone(std::string_view sql);

// Reads `table` or `schema.table`; a part in double quotes or backticks may hold dots.
TableName parse_table_name(std::string_view text);

// Whether the table's part of such a name has a * and no quotes.
bool has_wildcard(std::string_view text);

}  // namespace rowlift::config
