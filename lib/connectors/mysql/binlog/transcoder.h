#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/buffer.h"

namespace rowlift::binlog {

// Turns text in one of the server's character sets into UTF-8. The server's tables differ from
// iconv's in places, so it is asked about each character, once.
class Transcoder {
 public:
  // Gives the UTF-8 of one character of a character set.
  using Lookup = std::function<std::string(const std::string& charset, std::string_view character)>;

  Transcoder(std::string charset, Lookup lookup);

  // Throws Malformed if the text ends in the middle of a character.
  void append(std::string_view text, Buffer& out);

 private:
  enum class Scheme {
    one_byte,
    two_bytes,
    shift_jis,
    euc_jp,
    gb18030,
    ucs2,
    utf16,
    utf16le,
    utf32
  };

  static Scheme scheme_of(std::string_view charset);
  void append_unicode(std::string_view text, Buffer& out) const;
  size_t character_size(std::string_view text) const;

  std::string charset_;
  Lookup lookup_;
  Scheme scheme_;
  bool extends_ascii_;
  std::array<std::optional<std::string>, 256> narrow_;
  std::unordered_map<uint32_t, std::optional<std::string>> wide_;
};

// Shares a Transcoder among the columns of each character set.
class Transcoders {
 public:
  explicit Transcoders(Transcoder::Lookup lookup) : lookup_(std::move(lookup)) {}

  // Null if the text needs no change.
  Transcoder* find(const std::string& charset);

 private:
  Transcoder::Lookup lookup_;
  std::map<std::string, Transcoder> known_;
};

}  // namespace rowlift::binlog
