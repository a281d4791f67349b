#pragma once

#include <string>

#include "connector/destination.h"
#include "connectors/mysql/client.h"
#include "connectors/mysql/server.h"

namespace rowlift::mysql {

// How a column takes the bytes of a value. Kept in Type::native.
enum Encoding : uint32_t {
  kAsBytes,  // Not text, or text in a subset of UTF-8.
  kUtf8mb4,
  kConverted,  // The server must be told that the bytes are UTF-8.
};

// A column as SHOW FULL COLUMNS describes it: "int(10) unsigned", and a collation if it has one.
Type parse_type(const std::string& declaration, const std::string& collation, const Server& server);

// A column of a query's result.
Type type_of(const MYSQL_FIELD& field, const Server& server);

// Its values are read and written as their bytes, four for each float.
bool is_vector(const Type& type);

// Makes a text type one whose values are JSON documents, as MariaDB's JSON is.
void hold_json(Type& text);

ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse use,
                         const Server& server);

// The characters that each of so many columns may put into one index.
int64_t index_length(size_t columns);

}  // namespace rowlift::mysql
