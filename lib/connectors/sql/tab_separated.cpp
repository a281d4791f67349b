#include "connectors/sql/tab_separated.h"

#include <cstdint>
#include <cstring>

namespace rowlift::sql {
namespace {

constexpr uint64_t kOnes = 0x0101010101010101U;
constexpr uint64_t kHighBits = 0x8080808080808080U;

// Whether any of eight bytes is below `limit`, which is at most 128.
constexpr bool has_below(uint64_t word, uint64_t limit) {
  return ((word - kOnes * limit) & ~word & kHighBits) != 0;
}

uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

char* write_byte(char byte, char* out) {
  char letter = 0;
  switch (byte) {
    case '\t': letter = 't'; break;
    case '\n': letter = 'n'; break;
    case '\r': letter = 'r'; break;
    case '\\': letter = '\\'; break;
    default: *out = byte; return out + 1;
  }
  out[0] = '\\';
  out[1] = letter;
  return out + 2;
}

}  // namespace

char* write_escaped(std::string_view field, char* out) {
  const char* in = field.data();
  const char* const end = in + field.size();
  while (end - in >= 8) {
    const uint64_t word = load_word(in);
    if (has_below(word, '\r' + 1) || has_below(word ^ (kOnes * '\\'), 1)) {
      for (int count = 0; count < 8; ++count) out = write_byte(*in++, out);
    } else {
      std::memcpy(out, &word, sizeof word);
      in += 8;
      out += 8;
    }
  }
  while (in < end) out = write_byte(*in++, out);
  return out;
}

void append_unescaped(std::string_view field, Buffer& out) {
  constexpr std::string_view kLetters = "tnrbfv";
  constexpr std::string_view kBytes = "\t\n\r\b\f\v";
  for (size_t slash = field.find('\\'); slash < field.size() && slash + 1 < field.size();
       slash = field.find('\\')) {
    out.append(field.substr(0, slash));
    const size_t known = kLetters.find(field[slash + 1]);
    out.append(known == std::string_view::npos ? field[slash + 1] : kBytes[known]);
    field.remove_prefix(slash + 2);
  }
  out.append(field);
}

std::string_view take_field(std::string_view& rows) {
  size_t size = 0;
  while (size + 8 <= rows.size() && !has_below(load_word(rows.data() + size), '\n' + 1)) size += 8;
  while (size < rows.size() && rows[size] != '\t' && rows[size] != '\n') ++size;
  const std::string_view field = rows.substr(0, size);
  rows.remove_prefix(std::min(size + 1, rows.size()));
  return field;
}

TextRow split_row(std::string_view row) {
  TextRow fields;
  while (!row.empty()) {
    const std::string_view field = take_field(row);
    fields.emplace_back();
    if (is_null_field(field)) continue;
    Buffer plain;
    append_unescaped(field, plain);
    fields.back() = plain.view();
  }
  return fields;
}

}  // namespace rowlift::sql
