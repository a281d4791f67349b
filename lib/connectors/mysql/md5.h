#pragma once

#include <string>

#include "connectors/sql/session.h"

// MySQL 9.6 has no MD5() unless an administrator installs a component. Stored record hashes and the
// division of rows among shards rest on it, so there it is computed by an expression.
namespace rowlift::mysql {

// Readies the session for md5_by_arithmetic(), and returns true, if it lacks the function and the
// expression gives the right answers there.
bool stand_in_for_md5(sql::Session& session);

// An expression that equals MD5(text).
std::string md5_by_arithmetic(const std::string& text);

}  // namespace rowlift::mysql
