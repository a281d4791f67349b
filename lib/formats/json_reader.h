#pragma once

#include <memory>
#include <string_view>

#include "formats/datum.h"

namespace rowlift {

// Reads JSON documents, one after another.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;

  // The result lasts until the next call. Throws Undecodable unless all of `text` is valid.
  Datum& read(std::string_view text);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace rowlift
