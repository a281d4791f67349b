#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace rowlift {

// A file that is added to. Every member throws io_error.
class OutputFile {
 public:
  OutputFile(std::filesystem::path path, bool private_to_owner);

  void write(std::string_view text);
  // Returns once all that was written is on the disk.
  void sync();

  // Gives `path` this content, so that a reader sees all of it or what was there before.
  static void replace(const std::filesystem::path& path, std::string_view text);
  // Finds out early whether a file can be made at `path`.
  static void require_writable(const std::filesystem::path& path);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace rowlift
