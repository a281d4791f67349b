#include "config/text_file.h"

#include <iconv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/problem.h"

namespace rowlift::config {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;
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
std::string read_bytes(const std::filesystem::path& path, size_t most_megabytes) {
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
    if (bytes.size() > most_megabytes * kMegabyte) {
      refuse("is larger than " + std::to_string(most_megabytes) + " MB",
             "check that it is the right file");
    }
  }
  return bytes;
}

std::string to_utf8(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    refuse("is UTF-16, which this system cannot convert", kSaveAsUtf8);
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0) refuse("is not valid UTF-16", kSaveAsUtf8);
  text.resize(text.size() - room);
  return text;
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

}  // namespace

std::string read_text_file(const std::filesystem::path& path, size_t most_megabytes) {
  const std::string decoded = to_utf8(read_bytes(path, most_megabytes));
  std::string_view text = decoded;
  while (text.starts_with(kUtf8Mark)) text.remove_prefix(kUtf8Mark.size());
  if (text.find('\0') != text.npos)
    refuse("is not text in UTF-8, or in UTF-16 with a byte-order mark", kSaveAsUtf8);
  return with_unix_line_ends(text);
}

}  // namespace rowlift::config
