#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "connectors/sql/row_writer.h"
#include "core/batch.h"
#include "core/type.h"

// COPY's binary format, on bytes alone. A row is a 16-bit count of fields, each a 32-bit length
// (-1 for NULL) and that many bytes, all big-endian.
namespace rowlift::postgres {

inline constexpr std::string_view kBinaryHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kBinaryTrailer = "\377\377";

// How a field is laid out. `skip` leaves it undecoded.
enum class Codec : uint8_t {
  skip,
  boolean,
  int2,
  int4,
  int8,
  float4,
  float8,
  numeric,
  date,
  uuid,
  jsonb,
  padded,
  bytes
};

// Nothing if the type's values travel as text.
std::optional<Codec> codec_of(const Type& type);

// Adds a row's fields to `columns`, one for each codec. Throws if the row is malformed.
void decode_row(std::string_view row, const std::vector<Codec>& codecs,
                std::vector<Column>& columns);

// As RowWriter::encode(). With `numbered`, each row ends with its ordinal.
void encode_rows(const RowSet& rows, const std::vector<Codec>& codecs, bool numbered, size_t begin,
                 size_t end, Buffer& wire, std::vector<size_t>& ends);

}  // namespace rowlift::postgres
