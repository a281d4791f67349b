#include "verify/spill_file.h"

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

}  // namespace rowlift
