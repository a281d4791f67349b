#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/key.h"
#include "config/problem.h"
#include "config/variables.h"
#include "config/yaml_tree.h"

namespace rowlift::config {

// Some SQL, with its variables looked up and not yet escaped, which takes knowing the engine.
struct SqlValue {
  Position at;
  std::string written;
  Expansion expansion;
};

// Stops the reading of a file whose values come to more than kMostExpandedBytes.
struct TooMuchText : std::exception {
  explicit TooMuchText(Position position) : at(position) {}
  Position at;
};

// One key's value. A boolean is the text "true" or "false".
struct Value {
  enum class State {
    known,
    blank,    // It expands to nothing, which is the same as leaving the key out.
    unknown,  // It is invalid, or waits for a variable; nothing is checked against it.
  };

  State state = State::known;
  Position key_at;
  Position at;
  std::string text;  // Of a URI that waits for a variable, the part before that variable.
  bool quotable = false;
  bool inherited = false;
  int64_t number = 0;
  std::vector<std::string> names;  // Or, of a map of SQL, the name of each entry of `sql`.
  std::map<std::string, std::string> name_map;
  std::vector<SqlValue> sql;
  std::vector<Node> entries;

  // " 'text'" for a message, or nothing if the text might be a secret.
  std::string quoted() const { return quotable ? " '" + text + "'" : ""; }
};

// Turns YAML values into the types that their keys declare, and reports those that do not fit.
class ValueReader {
 public:
  ValueReader(Environment environment, bool allow_unset, Problems& problems)
      : environment_(std::move(environment)), allow_unset_(allow_unset), problems_(problems) {}

  Value read(const Key& key, Position key_at, const Node& node) const;

  // Expands the variables in a text of `key`, and reports those that are unset. Throws Error.
  Expansion expand(const Key& key, Position at, std::string_view text) const;
  // Counts text that the file brings in, once for each task that keeps it. Throws TooMuchText.
  void count_text(size_t bytes, Position at) const;
  // The URI that `text` expands to. Nothing if it is malformed or waits for a variable.
  std::optional<std::string> peek_uri(std::string_view text) const;

 private:
  void read_scalar(const Key& key, const Node& node, Value& value) const;
  void read_names(const Key& key, const Node& node, Value& value) const;
  void read_name_map(const Key& key, const Node& node, Value& value) const;
  void read_sql_map(const Key& key, const Node& node, Value& value) const;
  void read_statements(const Key& key, const Node& node, Value& value) const;
  std::optional<SqlValue> read_sql(const Key& key, const Node& node, Value& value) const;
  std::optional<std::string> read_name(const Key& key, const Node& node, Value& value) const;

  Environment environment_;
  bool allow_unset_;
  Problems& problems_;
  mutable size_t counted_bytes_ = 0;
};

// "did you mean ...?" if a candidate is close, else the whole list.
std::string suggest(std::string_view typed, const std::vector<std::string_view>& candidates);

}  // namespace rowlift::config
