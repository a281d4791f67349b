#include "core/text.h"

#include <algorithm>
#include <charconv>

#include "core/words.h"

namespace rowlift {
namespace {

struct Character {
  char32_t code = 0;
  size_t size = 0;  // Zero for bytes that are not UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return {};
  char32_t code = lead & (0xFFU >> (size + 1));
  for (size_t at = 1; at < size; ++at) {
    const auto next = static_cast<unsigned char>(text[at]);
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | (next & 0x3FU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, size};
}

bool has_character(Charset charset, char32_t code) {
  // What the bytes 0x80 to 0x9F stand for in Windows-1252.
  constexpr std::u32string_view kHighControls = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  switch (charset) {
    case Charset::unicode: return true;
    case Charset::basic_plane: return code <= 0xFFFF;
    case Charset::ascii: return code < 0x80;
    case Charset::windows_1252:
      return code < 0x80 || (code >= 0xA0 && code <= 0xFF) ||
             kHighControls.find(code) != std::u32string_view::npos;
  }
  return false;
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

int hex_digit(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  const char letter = lower(digit);
  return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

}  // namespace

bool is_ascii(std::string_view text) {
  uint64_t seen = 0;
  const char* at = text.data();
  size_t left = text.size();
  for (; left >= 32; at += 32, left -= 32) {
    seen |= word_at(at) | word_at(at + 8) | word_at(at + 16) | word_at(at + 24);
  }
  for (; left >= 8; at += 8, left -= 8) seen |= word_at(at);
  for (; left > 0; ++at, --left) seen |= static_cast<unsigned char>(*at);
  return (seen & in_each_byte(0x80)) == 0;
}

size_t find_invalid_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const size_t size = first_character(text.substr(at)).size;
    if (size == 0) return at;
    at += size;
  }
  return std::string_view::npos;
}

bool is_utf8(std::string_view text) {
  return is_ascii(text) || find_invalid_utf8(text) == std::string_view::npos;
}

int64_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string_view first_outside(Charset charset, std::string_view utf8) {
  if (charset == Charset::unicode || is_ascii(utf8)) return {};
  while (!utf8.empty()) {
    const Character character = first_character(utf8);
    if (character.size == 0) return utf8.substr(0, 1);
    if (!has_character(charset, character.code)) return utf8.substr(0, character.size);
    utf8.remove_prefix(character.size);
  }
  return {};
}

void append_hex(std::string_view bytes, Buffer& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  char* to = out.room(bytes.size() * 2);
  for (const char byte : bytes) {
    *to++ = kDigits[static_cast<unsigned char>(byte) >> 4];
    *to++ = kDigits[byte & 15];
  }
  out.end_at(to);
}

bool append_unhexed(std::string_view hex, Buffer& out) {
  if (hex.size() % 2 != 0) return false;
  char* to = out.room(hex.size() / 2);
  for (size_t at = 0; at < hex.size(); at += 2) {
    const int high = hex_digit(hex[at]);
    const int low = hex_digit(hex[at + 1]);
    if (high < 0 || low < 0) return false;
    *to++ = static_cast<char>(high << 4 | low);
  }
  out.end_at(to);
  return true;
}

std::string to_hex(std::string_view bytes) {
  Buffer hex;
  append_hex(bytes, hex);
  return std::string(hex.view());
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) return {};
  return number;
}

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool same_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0; !text.empty() && begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

std::string_view cut_after(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  const std::string_view rest = at == std::string_view::npos ? "" : text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

std::optional<std::string> percent_decoded(std::string_view text) {
  Buffer plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain.append(text[at]);
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    if (digits.size() != 2 || digits == "00" || !append_unhexed(digits, plain)) return {};
    at += 2;
  }
  return std::string(plain.view());
}

std::string enclose(std::string_view text, char mark) {
  std::string enclosed(1, mark);
  for (const char byte : text) enclosed.append(byte == mark ? 2 : 1, byte);
  return enclosed + mark;
}

std::string excerpt(std::string_view text) {
  constexpr int kShownCharacters = 60;
  std::string shown;
  for (int count = 0; !text.empty() && count < kShownCharacters; ++count) {
    const Character character = first_character(text);
    const bool printable = character.size > 0 && character.code >= 0x20 && character.code != 0x7F;
    shown +=
        printable ? std::string(text.substr(0, character.size)) : "\\x" + to_hex(text.substr(0, 1));
    text.remove_prefix(printable ? character.size : 1);
  }
  return text.empty() ? shown : shown + "...";
}

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325U;  // FNV-1a.
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
  return hash;
}

}  // namespace rowlift
