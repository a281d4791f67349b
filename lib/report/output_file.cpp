#include "report/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace rowlift {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(const fs::path& path, int number) {
  throw Error(
      ErrorCode::io_error,
      "cannot write " + path.string() + ": " + std::generic_category().message(number),
      "Check that its folder exists, that this user may write there, and that the disk has room.");
}

// A pipe or a device, such as /dev/stdout, must be written to and not replaced.
bool is_stream(const fs::path& path) {
  std::error_code unused;
  return fs::is_other(path, unused);
}

}  // namespace

OutputFile::OutputFile(fs::path path, bool private_to_owner) : path_(std::move(path)) {
  const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                              private_to_owner ? 0600 : 0666);
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "a"));
  if (!file_) fail(path_, errno);
}

void OutputFile::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) fail(path_, errno);
}

void OutputFile::sync() {
  if (std::fflush(file_.get()) != 0 || (fsync(fileno(file_.get())) != 0 && errno != EINVAL))
    fail(path_, errno);
}

void OutputFile::replace(const fs::path& path, std::string_view text) {
  std::error_code error;
  const bool in_place = is_stream(path);
  // Through a link, it is the link's target that is replaced.
  const fs::path target = !in_place && fs::exists(path, error) ? fs::canonical(path, error) : path;
  const fs::path draft =
      in_place ? path : fs::path(target.string() + "." + std::to_string(getpid()) + ".tmp");
  if (!in_place) fs::remove(draft, error);
  try {
    OutputFile file(draft, false);
    file.write(text);
    file.sync();
    if (!in_place && std::rename(draft.c_str(), target.c_str()) != 0) fail(path, errno);
  } catch (const Error&) {
    if (!in_place) fs::remove(draft, error);
    throw;
  }
}

void OutputFile::require_writable(const fs::path& path) {
  std::error_code unused;
  if (fs::is_directory(path, unused)) fail(path, EISDIR);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access(is_stream(path) ? path.c_str() : (folder / ".").c_str(), W_OK) != 0) fail(path, errno);
}

}  // namespace rowlift
