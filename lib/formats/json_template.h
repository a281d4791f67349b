#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "formats/datum.h"

namespace rowlift {

// Reads the number at `at` into `datum`, and returns its end; or null if none starts there. Some
// byte that is no part of a number must follow.
const char* scan_numeral(const char* at, Datum& datum);

// A valid JSON document, with a hole for each scalar that is known to vary. The messages of a topic
// mostly differ in those alone, and comparing what lies between them is several times as fast as
// parsing.
class JsonTemplate {
 public:
  // What fill() may read past its text. The first of these bytes must be no part of any scalar, and
  // the second zero.
  static constexpr size_t kPadding = 32;

  // `text` has no escapes. `datums` were read from it, and `scalars` are their tokens in it.
  JsonTemplate(std::string_view text, Datums datums, const std::vector<std::string_view>& scalars);
  JsonTemplate(const JsonTemplate&) = delete;
  JsonTemplate& operator=(const JsonTemplate&) = delete;

  // Null unless `text` is this document with any scalars, none of them with an escape. The result
  // lasts until the next call.
  Datum* fill(std::string_view text);

 private:
  // Where a datum is in the document. An object or an array is an empty hole before its bracket.
  struct Token {
    size_t start = 0;
    size_t size = 0;
    bool is_hole = false;
  };
  // Text that must match. Its start is compared with no branch on its length.
  class Lead {
   public:
    explicit Lead(std::string_view text);
    bool skip(const char*& at, const char* end) const;

   private:
    static constexpr size_t kWords = 3;

    std::string_view text_;
    std::array<uint64_t, kWords> words_{};
    std::array<uint64_t, kWords> masks_{};
  };
  struct Step {
    Lead lead;  // All since the last hole.
    Datum* datum = nullptr;
    bool is_scalar = false;
  };

  bool fills_holes(std::string_view text);
  bool opens_holes_for(std::string_view text);
  void lay_out_steps();

  const std::string text_;
  Datums datums_;
  std::vector<Token> tokens_;  // One for each datum.
  std::vector<Step> steps_;    // One for each hole,
  Lead end_{""};               // and all after the last.
};

}  // namespace rowlift
