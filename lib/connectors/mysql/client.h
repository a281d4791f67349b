#pragma once

#include <mysql.h>

#include <memory>
#include <string>

#include "connectors/sql/session.h"
#include "core/endpoint.h"

// Where Oracle's client library and MariaDB's differ, and what their error numbers mean.
namespace rowlift::mysql {

struct Release {
  void operator()(MYSQL* connection) const { mysql_close(connection); }
  void operator()(MYSQL_RES* result) const { mysql_free_result(result); }
  void operator()(MYSQL_STMT* statement) const { mysql_stmt_close(statement); }
};
using Handle = std::unique_ptr<MYSQL, Release>;
using ResultSet = std::unique_ptr<MYSQL_RES, Release>;
using Statement = std::unique_ptr<MYSQL_STMT, Release>;

// bool in one library and char in the other.
using Flag = std::remove_pointer_t<decltype(MYSQL_BIND::is_null)>;

Handle connect(const Endpoint& endpoint, Role role, int timeout_seconds);

// Left to itself, the library sends the server whichever file it names.
void refuse_local_files(MYSQL* handle);

// Throws a Refusal if a destination blames a row, else an Error.
[[noreturn]] void throw_server_error(Role role, unsigned number, std::string_view state,
                                     std::string message);

}  // namespace rowlift::mysql
