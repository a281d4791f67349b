#include "config/text_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/problem.h"

namespace rowlift::config {
namespace {

constexpr size_t kLargestFile = size_t{1} << 20;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr const char* kSaveAsUtf8 = "save it as UTF-8";

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

[[noreturn]] void refuse_unreadable() {
  refuse("cannot be read: " + std::generic_category().message(errno),
         "check the path and its permissions");
}

// Reads rather than asks for the size, so that a pipe works and an endless device is refused.
std::string read_bytes(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, FileCloser> file(
      path == kStandardInput ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
  if (!file) refuse_unreadable();
  std::string bytes;
  while (std::feof(file.get()) == 0) {
    constexpr size_t kChunk = 16384;
    const size_t size = bytes.size();
    bytes.resize(size + kChunk);
    bytes.resize(size + std::fread(&bytes[size], 1, kChunk, file.get()));
    if (std::ferror(file.get()) != 0) refuse_unreadable();
    if (bytes.size() > kLargestFile)
      refuse("is larger than 1 MB", "check that it is the right file");
  }
  return bytes;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int continuations = 1;
  if (code >= 0x800) ++continuations;
  if (code >= 0x10000) ++continuations;
  text += static_cast<char>((0xFF80U >> continuations) | (code >> (6 * continuations)));
  while (continuations-- > 0)
    text += static_cast<char>(0x80 | ((code >> (6 * continuations)) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 2 > bytes.size()) refuse("is UTF-16 that ends inside a character", kSaveAsUtf8);
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xF800) == 0xD800) {
      at += 2;
      const char32_t low = unit(at);
      if (code >= 0xDC00 || (low & 0xFC00) != 0xDC00) refuse("is not valid UTF-16", kSaveAsUtf8);
      code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

std::string to_utf8(std::string bytes) {
  if (bytes.size() < 2) return bytes;
  // Without a mark, UTF-16 shows in the zero half of its first character.
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_utf16(bytes, false);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_utf16(bytes, true);
  return bytes;
}

std::string with_unix_line_ends(std::string_view text) {
  std::string lines;
  lines.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "\r\n") continue;
    lines += text[at] == '\r' ? '\n' : text[at];
  }
  return lines;
}

// The length of the character that `text` starts with, or 0 if it is malformed.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  size_t length = 2;
  if (lead >= 0xE0) ++length;
  if (lead >= 0xF0) ++length;
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  const std::string decoded = to_utf8(read_bytes(path));
  std::string_view text = decoded;
  while (text.starts_with(kUtf8Mark)) text.remove_prefix(kUtf8Mark.size());
  if (text.find('\0') != text.npos) refuse("is not text in UTF-8 or UTF-16", kSaveAsUtf8);
  return with_unix_line_ends(text);
}

size_t find_invalid_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const size_t length = character_length(text.substr(at));
    if (length == 0) return at;
    at += length;
  }
  return std::string_view::npos;
}

}  // namespace rowlift::config
