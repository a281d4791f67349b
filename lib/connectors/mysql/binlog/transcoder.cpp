#include "connectors/mysql/binlog/transcoder.h"

#include "connectors/mysql/binlog/byte_reader.h"
#include "core/text.h"

namespace rowlift::binlog {
namespace {

void append_utf8(uint32_t code, Buffer& out) {
  if (code < 0x80) return out.append(static_cast<char>(code));
  int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.append(static_cast<char>(0xFF80 >> following | code >> 6 * following));
  while (following-- > 0) out.append(static_cast<char>(0x80 | (code >> 6 * following & 0x3F)));
}

}  // namespace

Transcoder::Transcoder(std::string charset, Lookup lookup)
    : charset_(std::move(charset)),
      lookup_(std::move(lookup)),
      scheme_(scheme_of(charset_)),
      extends_ascii_(charset_ != "swe7") {}

Transcoder::Scheme Transcoder::scheme_of(std::string_view charset) {
  static const std::map<std::string_view, Scheme> schemes = {
      {"big5", Scheme::two_bytes}, {"euckr", Scheme::two_bytes}, {"gb2312", Scheme::two_bytes},
      {"gbk", Scheme::two_bytes},  {"sjis", Scheme::shift_jis},  {"cp932", Scheme::shift_jis},
      {"ujis", Scheme::euc_jp},    {"eucjpms", Scheme::euc_jp},  {"gb18030", Scheme::gb18030},
      {"ucs2", Scheme::ucs2},      {"utf16", Scheme::utf16},     {"utf32", Scheme::utf32},
      {"utf16le", Scheme::utf16le}};
  const auto found = schemes.find(charset);
  return found == schemes.end() ? Scheme::one_byte : found->second;
}

void Transcoder::append(std::string_view text, Buffer& out) {
  if (scheme_ >= Scheme::ucs2) return append_unicode(text, out);
  if (extends_ascii_ && is_ascii(text)) return out.append(text);
  for (ByteReader in(text); !in.at_end();) {
    const std::string_view character = in.bytes(character_size(in.rest()));
    const auto code = static_cast<uint32_t>(ByteReader(character).big(character.size()));
    std::optional<std::string>& known = code < narrow_.size() ? narrow_[code] : wide_[code];
    if (!known) known = lookup_(charset_, character);
    out.append(*known);
  }
}

void Transcoder::append_unicode(std::string_view text, Buffer& out) const {
  ByteReader in(text);
  const auto unit = [&] {
    return static_cast<uint32_t>(
        scheme_ == Scheme::utf16le ? in.little(2) : in.big(scheme_ == Scheme::utf32 ? 4 : 2));
  };
  const bool has_pairs = scheme_ == Scheme::utf16 || scheme_ == Scheme::utf16le;
  while (!in.at_end()) {
    uint32_t code = unit();
    if (has_pairs && (code & 0xFC00) == 0xD800)
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit() & 0x3FF));
    append_utf8(code, out);
  }
}

size_t Transcoder::character_size(std::string_view text) const {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return 1;
  switch (scheme_) {
    case Scheme::two_bytes: return 2;
    case Scheme::shift_jis: return first >= 0xA1 && first <= 0xDF ? 1 : 2;  // Half-width katakana.
    case Scheme::euc_jp: return first == 0x8F ? 3 : 2;
    case Scheme::gb18030: return text.size() > 1 && text[1] >= '0' && text[1] <= '9' ? 4 : 2;
    default: return 1;
  }
}

Transcoder* Transcoders::find(const std::string& charset) {
  if (charset.empty() || charset == "binary" || charset.starts_with("utf8")) return nullptr;
  return &known_.try_emplace(charset, charset, lookup_).first->second;
}

}  // namespace rowlift::binlog
