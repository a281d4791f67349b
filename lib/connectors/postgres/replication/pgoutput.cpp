#include "connectors/postgres/replication/pgoutput.h"

#include <array>
#include <charconv>
#include <cstdio>

#include "connectors/postgres/big_endian.h"
#include "core/error.h"

namespace rowlift::postgres::pgoutput {
namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorCode::query_failed, "source: the server sent a malformed replication message",
              "Check that source.uri leads straight to PostgreSQL.");
}

class Cursor {
 public:
  explicit Cursor(std::string_view message) : rest_(message) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view bytes(size_t count) {
    if (count > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  char byte() { return bytes(1).front(); }
  template <typename Integer>
  Integer number() {
    return get<Integer>(bytes(sizeof(Integer)).data());
  }
  std::string_view string() {
    const std::string_view text = bytes(rest_.find('\0'));
    byte();
    return text;
  }

 private:
  std::string_view rest_;
};

void parse_tuple(Cursor& in, Tuple& tuple) {
  tuple.resize(in.number<uint16_t>());
  for (Field& field : tuple) {
    switch (in.byte()) {
      case 't': field = {Field::State::text, in.bytes(in.number<uint32_t>())}; break;
      case 'n': field = {Field::State::null, {}}; break;
      case 'u': field = {Field::State::unchanged, {}}; break;
      default: refuse();
    }
  }
}

}  // namespace

Begin parse_begin(std::string_view message) {
  Cursor in(message);
  return {in.number<uint64_t>(), in.number<int64_t>(), in.number<uint32_t>()};
}

uint64_t parse_commit(std::string_view message) {
  Cursor in(message);
  in.bytes(1 + sizeof(uint64_t));  // Flags, and where the record starts.
  return in.number<uint64_t>();
}

Relation parse_relation(std::string_view message) {
  Cursor in(message);
  Relation relation{in.number<uint32_t>()};
  in.string();  // The schema and the name.
  in.string();
  relation.full_identity = in.byte() == 'f';
  relation.attributes.resize(in.number<uint16_t>());
  for (Attribute& attribute : relation.attributes) {
    attribute.identifies = (in.byte() & 1) != 0;
    attribute.name = in.string();
    attribute.type = in.number<uint32_t>();
    attribute.modifier = in.number<int32_t>();
  }
  return relation;
}

void parse_row_change(std::string_view message, RowChange& change) {
  Cursor in(message);
  change.relation = in.number<uint32_t>();
  char part = in.byte();
  change.before_is_whole = part == 'O';
  change.has_before = part == 'O' || part == 'K';
  if (change.has_before) {
    parse_tuple(in, change.before);
    if (in.at_end()) return change.after.clear();
    part = in.byte();
  } else {
    change.before.clear();
  }
  if (part != 'N') refuse();
  parse_tuple(in, change.after);
}

std::vector<uint32_t> parse_truncate(std::string_view message) {
  Cursor in(message);
  auto count = in.number<uint32_t>();
  in.byte();  // CASCADE and RESTART IDENTITY.
  std::vector<uint32_t> relations;
  for (; count > 0; --count) relations.push_back(in.number<uint32_t>());
  return relations;
}

std::string lsn_text(uint64_t lsn) {
  std::array<char, 18> text{};
  std::snprintf(text.data(), text.size(), "%X/%X", static_cast<uint32_t>(lsn >> 32),
                static_cast<uint32_t>(lsn));
  return text.data();
}

uint64_t parse_lsn(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) refuse();
  uint32_t high = 0;
  uint32_t low = 0;
  std::from_chars(text.data(), text.data() + slash, high, 16);
  std::from_chars(text.data() + slash + 1, text.data() + text.size(), low, 16);
  return uint64_t{high} << 32 | low;
}

}  // namespace rowlift::postgres::pgoutput
