#include "connector/table.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/replication/pgoutput.h"
#include "connectors/postgres/text_format.h"
#include "connectors/sql/tab_separated.h"
#include "core/converter.h"
#include "core/text.h"
#include "targets.h"

namespace rowlift::fuzz {
namespace {

constexpr size_t kCodecs = static_cast<size_t>(postgres::Codec::bytes) + 1;
constexpr size_t kKinds = static_cast<size_t>(Kind::other) + 1;

Type chosen_type(std::string_view& input) {
  Type type = plain_type(static_cast<Kind>(take_choice(input, kKinds)));
  type.element = std::make_shared<Type>(plain_type(Kind::decimal));
  return type;
}

// A text field is read as the server's own form of a type, and as a user's text to be converted.
void parse_text_row(std::string_view input) {
  const Type type = chosen_type(input);
  Column texts;
  for (const std::optional<std::string>& field : sql::split_row(input)) {
    if (field && is_utf8(*field)) texts.add_bytes(*field);
  }
  if (const Type text = plain_type(Kind::text); can_convert(text, type)) {
    std::vector<Converter::Failure> failures;
    Converter(text, type, TimeZone(), false).convert(texts, failures);
  }
  Column values;
  for (size_t row = 0; row < texts.size(); ++row) {
    postgres::add_parsed(texts.bytes(row), type, values);
  }
}

void parse_copy_data(std::string_view input) {
  if (take_choice(input, 2) == 1) return parse_text_row(input);
  std::vector<postgres::Codec> codecs(take_choice(input, 4) + 1);
  for (postgres::Codec& codec : codecs) {
    codec = static_cast<postgres::Codec>(take_choice(input, kCodecs));
  }
  std::vector<Column> columns(codecs.size());
  postgres::decode_row(input, codecs, columns);
}

std::vector<std::string> copy_rows() {
  const auto text = [](Kind kind, const std::string& row) {
    return std::string{'\1', static_cast<char>(kind)} + row;
  };
  // An int4 of 7, and the numeric 12.5.
  return {bytes_of_hex("00010307"
                       "0002"
                       "0000000400000007"
                       "0000000c0002000000000001000c1388"),
          text(Kind::timestamp_tz, "2024-02-29 23:59:59.5+05:30\t\\N\tinfinity\n"),
          text(Kind::date, "0044-03-15 BC\n"),
          text(Kind::time, "838:59:59.25\n"),
          text(Kind::decimal, "-12.50\t1e3\tNaN\n"),
          text(Kind::binary, "\\\\x00ff\n"),
          text(Kind::json, "{\"a\": [1.5, \"\\\\u00e9\"]}\n"),
          text(Kind::array, "{{1,NULL},{\"2.5\",3}}\t[1, 2]\n")};
}

void parse_pgoutput(std::string_view input) {
  namespace pgoutput = postgres::pgoutput;
  pgoutput::RowChange change;
  switch (take_choice(input, 256)) {
    case 'B': pgoutput::parse_begin(input); break;
    case 'C': pgoutput::parse_commit(input); break;
    case 'R': pgoutput::parse_relation(input); break;
    case 'T': pgoutput::parse_truncate(input); break;
    default: pgoutput::parse_row_change(input, change);
  }
}

// What PostgreSQL 15 sent for an update, a delete and a truncation.
std::vector<std::string> pgoutput_messages() {
  return {bytes_of_hex("42000000000196d0500003066eb456a772000002e5"),
          bytes_of_hex("52000040067075626c69630074006400010169640000000017ffffffff"),
          bytes_of_hex("55000040064b00037400000001316e6e4e00037400000001326e75"),
          bytes_of_hex("44000040064b00037400000001326e6e"),
          bytes_of_hex("54000000010000004006"),
          bytes_of_hex("4300000000000196d050000000000196d1c00003066eb456a772")};
}

}  // namespace

std::vector<Target> postgres_targets() {
  return {{"copy", parse_copy_data, copy_rows}, {"pgoutput", parse_pgoutput, pgoutput_messages}};
}

}  // namespace rowlift::fuzz
