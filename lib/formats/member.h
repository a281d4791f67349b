#pragma once

#include <string>
#include <utility>

#include "formats/datum.h"

namespace rowlift {

// Finds the member of one name in message after message, with no search while the layout stays.
class Member {
 public:
  explicit Member(std::string name) : name_(std::move(name)) {}

  // Null if `object` is, or lacks it. `guess` is one of its members, or its end.
  const Datum* in(const Datum* object, const Datum* guess = nullptr) {
    if (object == nullptr) return nullptr;
    if (object->layout == 0 || object->layout != layout_) search(*object, guess);
    return place_ == 0 ? nullptr : object + place_;
  }

 private:
  void search(const Datum& object, const Datum* guess) {
    const bool is_right =
        guess != nullptr && guess != object.past() && same_bytes(guess->name, name_);
    const Datum* found = is_right ? guess : object.find(name_);
    layout_ = object.layout;
    place_ = found != nullptr ? found - &object : 0;
  }

  uint64_t layout_ = 0;
  ptrdiff_t place_ = 0;
  std::string name_;
};

}  // namespace rowlift
