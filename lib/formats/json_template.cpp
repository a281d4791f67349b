#include "formats/json_template.h"

#include <algorithm>
#include <atomic>

#include "core/text.h"

namespace rowlift {
namespace {

constexpr uint64_t kHighBits = in_each_byte(0x80);
constexpr ptrdiff_t kSafeDigits = 18;  // Any number of so many fits in 64 bits.

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Null if there is none.
const char* past_digits(const char* at) {
  if (!is_digit(*at)) return nullptr;
  while (is_digit(*at)) ++at;
  return at;
}

// The lowest of these bits is the high one of the first byte below `limit`. Later ones may be
// wrong.
uint64_t bytes_below(uint8_t limit, uint64_t word) {
  return (word - in_each_byte(limit)) & ~word & kHighBits;
}

[[gnu::always_inline]] inline const char* scan_string(const char* at, Datum& datum) {
  const char* start = ++at;
  uint64_t seen = 0;
  for (;; at += 8) {
    const uint64_t word = word_at(at);
    const uint64_t stops = bytes_below(1, word ^ in_each_byte('"')) |
                           bytes_below(1, word ^ in_each_byte('\\')) | bytes_below(' ', word);
    if (stops != 0) {
      seen |= word & (stops ^ (stops - 1));
      at += std::countr_zero(stops) / 8;
      break;
    }
    seen |= word;
  }
  datum.form = Datum::Form::string;
  datum.text = {start, at};
  return *at == '"' && ((seen & kHighBits) == 0 || is_utf8(datum.text)) ? at + 1 : nullptr;
}

// A whole number of up to seven digits and no sign, with no branch on how many they are.
[[gnu::always_inline]] inline const char* scan_short_whole(const char* at, Datum& datum) {
  const uint64_t digits = word_at(at) ^ in_each_byte('0');
  const int size = std::countr_zero((digits | (digits + in_each_byte(0x80 - 10))) & kHighBits) / 8;
  if (size == 0 || size == 8 || (*at == '0' && size > 1) || (at[size] != ',' && at[size] != '}'))
    return nullptr;
  // Neighbours join into numbers of two digits, of four and of eight.
  uint64_t number = digits << (64 - 8 * size);
  number = (number * 10 + (number >> 8)) & 0x00FF00FF00FF00FF;
  number = (number * 100 + (number >> 16)) & 0x0000FFFF0000FFFF;
  number = (number * 10'000 + (number >> 32)) & 0xFFFFFFFF;
  datum.form = Datum::Form::numeral;
  datum.text = {at, static_cast<size_t>(size)};
  datum.is_whole = true;
  datum.number = static_cast<int64_t>(number);
  return at + size;
}

// Returns its end, or null.
[[gnu::always_inline]] inline const char* scan_scalar(const char* at, Datum& datum) {
  datum.is_whole = false;
  datum.number = 0;
  if (*at == '"') return scan_string(at, datum);
  if (const char* end = scan_short_whole(at, datum)) return end;
  if (*at <= '9') return scan_numeral(at, datum);
  const auto spells = [&](std::string_view word) {
    return same_bytes(at, word.data(), word.size());
  };
  datum.text = {};
  datum.form = *at == 'n' ? Datum::Form::null : Datum::Form::boolean;
  datum.number = *at == 't' ? 1 : 0;
  if (spells("null") || spells("true")) return at + 4;
  return spells("false") ? at + 5 : nullptr;
}

}  // namespace

const char* scan_numeral(const char* at, Datum& datum) {
  const char* start = at;
  if (*at == '-') ++at;
  const char* digits = at;
  uint64_t number = 0;
  for (; is_digit(*at); ++at) number = number * 10 + static_cast<uint64_t>(*at - '0');
  if (at == digits || (*digits == '0' && at > digits + 1)) return nullptr;
  const char* whole_end = at;
  if (*at == '.') at = past_digits(at + 1);
  if (at != nullptr && (*at == 'e' || *at == 'E')) {
    at = past_digits(at + (at[1] == '+' || at[1] == '-' ? 2 : 1));
  }
  if (at == nullptr) return nullptr;
  datum.form = Datum::Form::numeral;
  datum.text = {start, at};
  datum.is_whole = at == whole_end && at - digits <= kSafeDigits;
  datum.number = datum.is_whole ? static_cast<int64_t>(digits == start ? number : 0 - number) : 0;
  return at;
}

JsonTemplate::Lead::Lead(std::string_view text) : text_(text) {
  const size_t size = std::min(text.size(), sizeof words_);
  std::memcpy(words_.data(), text.data(), size);
  std::memset(masks_.data(), 0xFF, size);
}

[[gnu::always_inline]] inline bool JsonTemplate::Lead::skip(const char*& at,
                                                            const char* end) const {
  const auto unlike = [&](size_t word) {
    return (word_at(at + 8 * word) ^ words_[word]) & masks_[word];
  };
  const size_t size = text_.size();
  if (size > static_cast<size_t>(end - at) || (unlike(0) | unlike(1) | unlike(2)) != 0)
    return false;
  if (size > sizeof words_ && std::memcmp(at, text_.data(), size) != 0) return false;
  at += size;
  return true;
}

JsonTemplate::JsonTemplate(std::string_view text, Datums datums,
                           const std::vector<std::string_view>& scalars)
    : text_(text), datums_(std::move(datums)) {
  static std::atomic<uint64_t> last_layout = 0;
  const auto place_of = [&](std::string_view part) {
    return static_cast<size_t>(part.data() - text.data());
  };
  const auto own = [&](std::string_view part) {
    return part.empty() ? "" : std::string_view(text_).substr(place_of(part), part.size());
  };
  auto scalar = scalars.begin();
  for (Datum& datum : datums_) {
    datum.name = own(datum.name);
    datum.text = own(datum.text);
    if (datum.is_object()) datum.layout = ++last_layout;
    if (datum.form >= Datum::Form::object) {
      tokens_.push_back({static_cast<size_t>(datum.number), 0, true});
    } else {
      tokens_.push_back({place_of(*scalar), scalar->size()});
      ++scalar;
    }
  }
  lay_out_steps();
}

Datum* JsonTemplate::fill(std::string_view text) {
  if (!fills_holes(text) && !(opens_holes_for(text) && fills_holes(text))) return nullptr;
  for (Datum& datum : datums_) datum.schema = nullptr;  // The last reader may have set any.
  return datums_.data();
}

bool JsonTemplate::fills_holes(std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  for (const Step& step : steps_) {
    if (!step.lead.skip(at, end)) return false;
    if (!step.is_scalar) {
      step.datum->number = at - text.data();
    } else if (at = scan_scalar(at, *step.datum); at == nullptr) {
      return false;
    }
  }
  return end_.skip(at, end) && at == end;
}

// Returns false, having opened none, unless `text` differs in its scalars alone.
bool JsonTemplate::opens_holes_for(std::string_view text) {
  const std::string_view own = text_;
  const char* at = text.data();
  const char* const end = at + text.size();
  std::vector<Token*> differing;
  size_t done = 0;
  for (Token& token : tokens_) {
    if (!Lead(own.substr(done, token.start - done)).skip(at, end)) return false;
    done = token.start + token.size;
    if (token.size == 0) continue;
    Datum unused;
    const char* start = std::exchange(at, scan_scalar(at, unused));
    if (at == nullptr) return false;
    if (!token.is_hole && std::string_view(start, at) != own.substr(token.start, token.size))
      differing.push_back(&token);
  }
  if (std::string_view(at, end) != own.substr(done)) return false;
  for (Token* token : differing) token->is_hole = true;
  lay_out_steps();
  return true;
}

void JsonTemplate::lay_out_steps() {
  const std::string_view own = text_;
  steps_.clear();
  size_t done = 0;
  for (size_t at = 0; at < tokens_.size(); ++at) {
    const Token& token = tokens_[at];
    if (!token.is_hole) continue;
    steps_.push_back({Lead(own.substr(done, token.start - done)), &datums_[at], token.size > 0});
    done = token.start + token.size;
  }
  end_ = Lead(own.substr(done));
}

}  // namespace rowlift
