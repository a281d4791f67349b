#pragma once

#include <string>

#include "report/output_file.h"

namespace rowlift {

// A private file that is only added to, in whole lines of JSON. Several runs may share it, and any
// of them may be killed. Every member but the destructor throws io_error.
class JsonLinesFile {
 public:
  explicit JsonLinesFile(std::filesystem::path path) : file_(std::move(path), Readers::owner) {}
  ~JsonLinesFile();

  void write(const std::string& line);  // With its line break.
  // Returns once all that was written is on the disk.
  void sync();

 private:
  void flush();
  void mend_last_line() const;

  OutputFile file_;
  std::string unwritten_;
};

}  // namespace rowlift
