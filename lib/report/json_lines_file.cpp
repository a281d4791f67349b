#include "report/json_lines_file.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <utility>

#include "report/json_line.h"

namespace rowlift {
namespace {

constexpr std::streamoff kBlockBytes = std::streamoff{64} * 1024;

// Where the file system has no locks, runs that share a file rely on O_APPEND alone.
class FileLock {
 public:
  explicit FileLock(int descriptor) : descriptor_(descriptor) { flock(descriptor_, LOCK_EX); }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { flock(descriptor_, LOCK_UN); }

 private:
  int descriptor_;
};

// The offset of what follows the last line break.
std::streamoff start_of_last_line(std::ifstream& file, std::streamoff size) {
  std::string block;
  for (std::streamoff end = size; end > 0; end -= std::ssize(block)) {
    block.resize(static_cast<size_t>(std::min(end, end == size ? 1 : kBlockBytes)));
    const std::streamoff start = end - std::ssize(block);
    if (!file.seekg(start).read(block.data(), std::ssize(block))) return size;
    if (const size_t found = block.rfind('\n'); found != block.npos)
      return start + static_cast<std::streamoff>(found) + 1;
  }
  return 0;
}

// Whether the rest of the file is the start of a line as rowlift writes them, and no more. A
// machine that lost power may leave zeros in place of any part of it.
bool is_cut_line(std::ifstream& file) {
  if (file.peek() == '{') {
    if (Json::accept(file) && file.eof()) return false;
    if (!file.eof()) file.unget();  // The byte that ended the parse.
  }
  return std::all_of(std::istreambuf_iterator<char>(file), {}, [](char byte) { return byte == 0; });
}

// As an editor on Windows may have saved it.
bool is_utf16(std::ifstream& file) {
  const int first = file.seekg(0).get();
  const int second = file.get();
  file.clear();
  return first >= 0xFE || (first == '{' && second == 0 && file.peek() > 0) ||
         (first == 0 && second == '{');
}

}  // namespace

JsonLinesFile::~JsonLinesFile() {
  complaint_of([this] { flush(); });  // A run that commits has called sync(), and heard of it.
}

void JsonLinesFile::write(const std::string& line) {
  unwritten_ += line;
  if (std::ssize(unwritten_) >= kBlockBytes) flush();
}

void JsonLinesFile::sync() {
  flush();
  file_.sync();
}

void JsonLinesFile::flush() {
  if (unwritten_.empty()) return;
  const std::string lines = std::exchange(unwritten_, {});
  if (OutputFile::is_stream(file_.path())) return file_.write(lines);
  const FileLock lock(file_.descriptor());
  mend_last_line();
  try {
    file_.write(lines);
  } catch (const Error&) {
    mend_last_line();
    throw;
  }
}

// A line that was cut is that of a run that did not commit, whose rows the next run rejects again.
void JsonLinesFile::mend_last_line() const {
  std::ifstream file(file_.path(), std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size <= 0) return;
  if (is_utf16(file)) {
    throw Error(ErrorCode::io_error,
                "cannot add to " + file_.path().string() + ", which has been saved as UTF-16",
                "Save it as UTF-8, or move it away.");
  }
  const std::streamoff start = start_of_last_line(file, size);
  if (start == size) return;
  file.seekg(start);
  // Any other text is not rowlift's to remove.
  if (!is_cut_line(file) || ftruncate(file_.descriptor(), start) != 0) file_.write("\n");
}

}  // namespace rowlift
