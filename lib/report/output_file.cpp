#include "report/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/error.h"

namespace rowlift {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_to_write(const fs::path& path, int number) {
  throw Error(
      ErrorCode::io_error,
      "cannot write " + path.string() + ": " + std::generic_category().message(number),
      "Check that its folder exists, that this user may write there, and that the disk has room.");
}

mode_t permissions_for(mode_t present, Readers readers) {
  const bool is_open_to_all = (present & S_IRWXO) != 0;
  return present & (readers == Readers::owner && is_open_to_all ? S_IRWXU : ACCESSPERMS);
}

// Only root may give a file away, and only a member may give it to a group. Rights that were meant
// for one group must not pass to another.
void inherit_access(const OutputFile& file, const struct stat& old, Readers readers) {
  mode_t permissions = permissions_for(old.st_mode, readers);
  if (fchown(file.descriptor(), old.st_uid, old.st_gid) != 0 &&
      fchown(file.descriptor(), static_cast<uid_t>(-1), old.st_gid) != 0 &&
      readers == Readers::owner)
    permissions &= S_IRWXU;
  fchmod(file.descriptor(), permissions);  // Some file systems have no permissions to set.
}

}  // namespace

OutputFile::OutputFile(fs::path path, Readers readers)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                       readers == Readers::owner ? 0600 : 0666)) {
  if (descriptor_ < 0) fail();
  struct stat status {};
  if (is_stream(path_) || fstat(descriptor_, &status) != 0) return;
  const mode_t permissions = permissions_for(status.st_mode, readers);
  // An empty file may have just been made, on a file system that has no permissions to set.
  if (permissions == (status.st_mode & ACCESSPERMS) || fchmod(descriptor_, permissions) == 0 ||
      status.st_uid == geteuid() || status.st_size == 0)
    return;
  close(descriptor_);
  throw Error(
      ErrorCode::io_error, path_.string() + " is open to all users, and belongs to another",
      "It would hold row values. Have its owner run chmod o-rwx on it, or name another file.");
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::fail() const { fail_to_write(path_, errno); }

void OutputFile::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
}

void OutputFile::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail();
}

bool OutputFile::is_stream(const fs::path& path) {
  std::error_code unused;
  return path == "/dev/stdout" || path == "/dev/stderr" || path.parent_path() == "/dev/fd" ||
         fs::is_other(path, unused);
}

void OutputFile::replace(const fs::path& path, std::string_view text, Readers readers) {
  if (is_stream(path)) return OutputFile(path, readers).write(text);
  std::error_code error;
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  // Through a link, it is the link's target that is replaced.
  const fs::path target = exists ? fs::canonical(path, error) : path;
  const fs::path draft = target.string() + "." + std::to_string(getpid()) + ".tmp";
  fs::remove(draft, error);
  try {
    const OutputFile file(draft, exists ? Readers::owner : readers);
    if (exists) inherit_access(file, old, readers);
    file.write(text);
    file.sync();
    if (std::rename(draft.c_str(), target.c_str()) != 0) fail_to_write(path, errno);
  } catch (const Error&) {
    fs::remove(draft, error);
    throw;
  }
}

void OutputFile::require_writable(const fs::path& path) {
  std::error_code unused;
  if (fs::is_directory(path, unused)) fail_to_write(path, EISDIR);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access(is_stream(path) ? path.c_str() : (folder / ".").c_str(), W_OK) != 0)
    fail_to_write(path, errno);
}

}  // namespace rowlift
