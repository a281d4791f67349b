#include "compare/spill_file.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace rowlift {
namespace {

constexpr size_t kMostPendingBytes = size_t{1} << 20;

std::string spill_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void fail_to_spill() {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::io_error,
              "cannot use a temporary file in " + spill_folder() + ": " + cause,
              "Set TMPDIR to a folder with room for about 200 bytes a row.");
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t SpillFile::free_bytes() {
  const std::string folder = spill_folder();
  struct statvfs disk {};
  if (access(folder.c_str(), W_OK) != 0 || statvfs(folder.c_str(), &disk) != 0) return 0;
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

void SpillFile::append(std::string_view bytes) {
  if (pending_.size() + bytes.size() <= kMostPendingBytes) return pending_.append(bytes);
  write(pending_.view());
  pending_.truncate(0);
  write(bytes);
}

void SpillFile::write(std::string_view bytes) {
  if (descriptor_ < 0) {
    std::string path = spill_folder() + "/rowlift.XXXXXX";
    descriptor_ = mkstemp(path.data());
    if (descriptor_ < 0) fail_to_spill();
    unlink(path.c_str());
  }
  while (!bytes.empty()) {
    const ssize_t taken = ::write(descriptor_, bytes.data(), bytes.size());
    if (taken < 0) fail_to_spill();
    bytes.remove_prefix(static_cast<size_t>(taken));
    written_ += static_cast<uint64_t>(taken);
  }
}

void SpillFile::read(uint64_t offset, std::span<char> out) const {
  if (offset >= written_) {
    pending_.view().copy(out.data(), out.size(), offset - written_);
  } else if (pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset)) !=
             std::ssize(out)) {
    fail_to_spill();
  }
}

std::string_view SpillFile::view(uint64_t offset, size_t size) {
  if (offset >= written_) return pending_.view().substr(offset - written_, size);
  const uint64_t viewed_end = viewed_offset_ + viewed_.size();
  if (offset < viewed_offset_ || offset + size > viewed_end) {
    constexpr size_t kAhead = size_t{64} * 1024;
    const bool goes_on = offset >= viewed_offset_ && offset < viewed_end + kAhead / 16;
    const size_t count = std::min<uint64_t>(size + (goes_on ? kAhead : 0), written_ - offset);
    viewed_.clear();
    read(offset, {viewed_.room(count), count});
    viewed_.advance(count);
    viewed_offset_ = offset;
  }
  return viewed_.view().substr(offset - viewed_offset_, size);
}

}  // namespace rowlift
