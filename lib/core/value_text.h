#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift {

// A row as text, with nothing for NULL.
using TextRow = std::vector<std::optional<std::string>>;

// Appends the text that a database reads back as the same value. Binary is \x and hex digits.
void append_text(Kind kind, Value value, Buffer& out);

std::string text_of(Kind kind, Value value);
std::optional<std::string> text_of(Kind kind, const Column& column, size_t row);

// Appends 16 bytes as a UUID's 36 characters.
void append_uuid(std::string_view bytes, Buffer& out);
// Appends a UUID's 16 bytes. Returns false unless `text` has 32 hex digits, grouped as usual or
// not.
bool append_uuid_bytes(std::string_view text, Buffer& out);

}  // namespace rowlift
