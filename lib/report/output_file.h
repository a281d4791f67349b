#pragma once

#include <filesystem>
#include <string_view>

namespace rowlift {

// Reports and rejects hold row values, so they are for their `owner`. A file that its operator has
// already closed to others keeps its group's rights.
enum class Readers { owner, anyone };

// An open file. Every member throws io_error.
class OutputFile {
 public:
  // Opens `path` to add to it, and makes it if it is missing.
  OutputFile(std::filesystem::path path, Readers readers);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text) const;
  // Returns once all that was written is on the disk.
  void sync() const;

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }
  [[noreturn]] void fail() const;  // With errno.

  // Whether `path` is a pipe, a device or an open descriptor, and so can only be added to.
  static bool is_stream(const std::filesystem::path& path);
  // Gives `path` this content, so that a reader sees all of it or what was there before. A stream
  // is only sent the text.
  static void replace(const std::filesystem::path& path, std::string_view text, Readers readers);
  // Finds out early whether a file can be made at `path`.
  static void require_writable(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace rowlift
