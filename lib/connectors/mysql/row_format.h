#pragma once

#include <vector>

#include "connector/table.h"
#include "connectors/sql/row_writer.h"

// Rows as LOAD DATA reads them under CHARACTER SET binary: text as UTF-8, bits as a number. The
// INSERT path takes its values from the same bytes, so the two cannot disagree.
namespace rowlift::mysql {

// As RowWriter::encode(). With `numbered`, each row ends with its ordinal.
void encode_rows(const RowSet& rows, const std::vector<ColumnInfo>& columns, bool numbered,
                 size_t begin, size_t end, Buffer& wire, std::vector<size_t>& ends);

TextRow decode_row(std::string_view row, const std::vector<ColumnInfo>& columns);

}  // namespace rowlift::mysql
