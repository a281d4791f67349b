#pragma once

#include <map>
#include <string>

#include "config/sql_tokens.h"
#include "config/variables.h"

namespace rowlift::config {

// Joins the pieces of some SQL. A variable inside a string, a quoted name or a comment is escaped
// so that it stays inside; anywhere else its value is SQL. Throws Error if it cannot be escaped.
std::string join_sql(const Expansion& expansion, Syntax syntax);

// Each spelling in which a server's message may quote a value from the environment, with the name
// of its variable.
std::map<std::string, std::string> spellings_of_values(const Expansion& expansion, Syntax syntax);

}  // namespace rowlift::config
