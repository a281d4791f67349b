#pragma once

#include <optional>
#include <string>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift {

// The greatest value of a source column so far, in full precision.
class Watermark {
 public:
  explicit Watermark(const Type& type) : kind_(type.kind) {}

  // Text and UUIDs sort as their server says, so the client cannot find their greatest.
  static bool client_can_order(const Type& type) {
    return type.kind != Kind::text && type.kind != Kind::uuid;
  }

  void observe(const Column& column);
  // `text` as canonical() returns it. A value that the client cannot order replaces the last.
  void observe(const std::string& text);
  void observe(const Watermark& other);

  std::optional<std::string> text() const;
  bool saw_null() const { return saw_null_; }

  // A value of `type` in the spelling that is stored and reported. Throws BadValue.
  static std::string canonical(const Type& type, const std::string& text);
  // Of two such values, if the client can order them.
  static bool is_below(const Type& type, const std::string& left, const std::string& right);
  // `seconds` before `text`, or lower; nothing if that is below every value of the type.
  static std::optional<std::string> look_back(const Type& type, const std::string& text,
                                              int64_t seconds);

 private:
  void observe(Value value);

  Kind kind_;
  std::optional<int64_t> number_;
  std::optional<int64_t> zero_date_;  // These are packed out of order with real dates.
  std::optional<std::string> bytes_;
  bool saw_null_ = false;
};

}  // namespace rowlift
