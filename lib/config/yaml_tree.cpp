#include "config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "config/words.h"

namespace rowlift::config {
namespace {

constexpr size_t kDeepestNesting = 32;
constexpr size_t kMostNodes = 50'000;
constexpr size_t kMostBytes = size_t{4} << 20;
constexpr int kMostDocuments = 4;  // Blank ones, such as a closing "---" leaves, are tolerated.

Position position_of(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

// Stops the parser from inside one of its callbacks.
struct YamlError : Error {
  YamlError(Position position, const std::string& message, const std::string& fix)
      : Error(ErrorCode::invalid_file, message, fix), at(position) {}
  Position at;
};

// Replaces `<<: *other` and `<<: [*one, *other]` by the entries that the map does not have itself.
// Of two maps in a list, the first wins.
void merge_inherited_entries(Node& map) {
  std::vector<Node> parents;
  std::set<std::string> names;
  std::vector<Node> written = std::exchange(map.children, {});
  for (size_t i = 0; i + 1 < written.size(); i += 2) {
    Node& value = written[i + 1];
    if (written[i].text != "<<") {
      names.insert(written[i].text);
      map.children.push_back(std::move(written[i]));
      map.children.push_back(std::move(value));
    } else if (value.kind == Node::Kind::list) {
      std::ranges::move(value.children, std::back_inserter(parents));
    } else {
      parents.push_back(std::move(value));
    }
  }
  for (const Node& parent : parents) {
    if (parent.kind != Node::Kind::map) {
      throw YamlError(parent.at, "<< merges only maps", "write <<: *name or <<: [*one, *other]");
    }
    std::vector<Node> entries;
    for (size_t i = 0; i + 1 < parent.children.size(); i += 2) {
      if (!names.insert(parent.children[i].text).second) continue;
      entries.push_back(parent.children[i]);
      entries.push_back(merged_value(parent.children[i + 1], parent, map));
    }
    std::ranges::move(entries, std::back_inserter(map.children));
  }
}

bool is_standard_tag(const std::string& tag) {
  return std::ranges::any_of(
      std::array{"str", "int", "bool", "float", "timestamp"},
      [&](const char* type) { return tag == std::string("tag:yaml.org,2002:") + type; });
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string_view text) : text_(text) {}

  Node take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.kind = spells_null(mark) ? Node::Kind::null : Node::Kind::empty, .at = position_of(mark)},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      throw YamlError(position_of(mark), "this alias stands inside its own anchor", "remove it");
    }
    charge(found->second, position_of(mark), open_.size());
    Node copy = found->second;
    copy.at = position_of(mark);
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    // The parser gives the tag "!" both to a quoted value and to one that follows a lone !.
    const std::string_view written = after_anchor(mark);
    const bool tagged = tag == "!" ? written.starts_with('!') : tag != "?" && !is_standard_tag(tag);
    if (tag == "?" && ends_at_json_operator(written, value)) {
      throw YamlError(position_of(mark), "this value ends at #>, which YAML reads as a comment",
                      "put the whole value in double quotes, or on the lines after a |");
    }
    add({.kind = Node::Kind::scalar, .at = position_of(mark), .text = value, .tagged = tagged},
        anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open({.kind = Node::Kind::list, .at = position_of(mark)}, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    const bool in_braces = style == YAML::EmitterStyle::Flow;
    open({.kind = Node::Kind::map, .at = position_of(mark), .in_braces = in_braces}, anchor);
  }
  void OnMapEnd() override {
    merge_inherited_entries(open_.back().first);
    close();
  }

 private:
  // The text from a value's mark on, less the anchor that it may start with.
  std::string_view after_anchor(const YAML::Mark& mark) const {
    std::string_view rest = text_.substr(std::min<size_t>(mark.pos, text_.size()));
    if (!rest.starts_with('&')) return rest;
    rest.remove_prefix(std::min(rest.find_first_of(" \t\n"), rest.size()));
    return rest.substr(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
  }

  // What is left of `data #>> '{city}'` is valid SQL, and would load the whole document.
  static bool ends_at_json_operator(std::string_view written, const std::string& value) {
    size_t at = 0;
    for (const char c : value) {
      if (!is_space(c) && (at = written.find(c, at)) != npos) ++at;
    }
    at = written.find_first_not_of(" \t", at);
    return at != npos && written.substr(at, 2) == "#>";
  }

  // A value that was left out is marked at the next token, which may be a key such as `nullable`.
  bool spells_null(const YAML::Mark& mark) const {
    const std::string_view rest = text_.substr(std::min<size_t>(mark.pos, text_.size()));
    const std::string word = to_lower(rest.substr(0, rest.find_first_of(" \t\n,]}")));
    return word == "null" || word == "~";
  }

  // Counts a node and all that it holds against the limits, before it is kept or copied.
  void charge(const Node& node, Position at, size_t depth) {
    bytes_ += node.text.size();
    if (depth > kDeepestNesting) {
      throw YamlError(at, "the file nests more than 32 levels deep", "a task needs three at most");
    }
    if (++nodes_ > kMostNodes || bytes_ > kMostBytes) {
      throw YamlError(at, "the file holds too many values, counting what its aliases repeat",
                      "check that it is the right file, and remove aliases of aliases");
    }
    for (const Node& child : node.children) charge(child, at, depth + 1);
  }

  void open(Node node, YAML::anchor_t anchor) {
    charge(node, node.at, open_.size());
    open_.emplace_back(std::move(node), anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    add(std::move(node), anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (node.children.empty() || anchor != YAML::NullAnchor) charge(node, node.at, open_.size());
    if (anchor != YAML::NullAnchor) anchored_[anchor] = node;
    if (!open_.empty()) {
      open_.back().first.children.push_back(std::move(node));
    } else if (root_.kind == Node::Kind::empty) {
      root_ = std::move(node);
    } else if (node.kind != Node::Kind::empty) {
      throw YamlError(node.at, "a second YAML document starts here",
                      "keep one task in each file, and align its top-level keys");
    }
  }

  std::string_view text_;
  Node root_;
  std::vector<std::pair<Node, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Node> anchored_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

// yaml-cpp scans a whole run of open brackets before it reports the first of them.
void refuse_bracket_flood(std::string_view text) {
  constexpr int kMostOpenBrackets = 10'000;
  int open = 0;
  Position at{1, 0};
  for (const char c : text) {
    at = c == '\n' ? Position{at.line + 1, 0} : Position{at.line, at.column + 1};
    if (is_one_of(c, "]}") && open > 0) --open;
    if (is_one_of(c, "[{") && ++open > kMostOpenBrackets) {
      throw YamlError(at, "the file nests more than 32 levels deep", "a task needs three at most");
    }
  }
}

std::string syntax_hint(std::string_view cause, std::string_view line, std::string_view previous) {
  if (line.starts_with("```")) return "remove the Markdown code fence";
  if (cause == YAML::ErrorMsg::EOF_IN_SCALAR) return "close the quote that is open above";
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != line.npos) {
    return "indent with spaces, not tabs";
  }
  if (line.find("\xC2\xA0") != line.npos || previous.find("\xC2\xA0") != line.npos) {
    return "replace the non-breaking space on this line or the one above with a plain space";
  }
  if (line.find("${") != line.npos && cause.find("flow") != cause.npos) {
    return "inside [...] or {...}, put a value that holds ${...} in quotes";
  }
  return "check the indentation and the space after each colon, and put a value that holds ': ' "
         "or starts with punctuation in single quotes";
}

void report_syntax_error(const YAML::Exception& error, std::string_view text, Problems& problems) {
  // What follows a colon in yaml-cpp's messages is text from the file, perhaps from a password.
  const std::string cause = error.msg.substr(0, error.msg.find(':'));
  std::vector<std::string_view> lines =
      split(text.substr(0, text.find_last_not_of('\n') + 1), '\n');
  if (lines.empty()) lines.emplace_back();
  const int line = std::clamp(error.mark.line, 0, static_cast<int>(lines.size()) - 1);
  const int column =
      line == error.mark.line ? error.mark.column : static_cast<int>(lines[line].size());
  problems.add({line + 1, column + 1}, "not valid YAML: " + cause,
               syntax_hint(cause, lines[line], lines[std::max(line - 1, 0)]));
}

}  // namespace

const Node* entry_of(const Node& map, std::string_view key) {
  for (size_t i = 0; map.kind == Node::Kind::map && i + 1 < map.children.size(); i += 2) {
    if (map.children[i].text == key) return &map.children[i + 1];
  }
  return nullptr;
}

Node merged_value(const Node& value, const Node& from, const Node& into) {
  Node copy = value;
  if (copy.written_beside.empty() && entry_of(into, "uri") != nullptr) {
    if (const Node* uri = entry_of(from, "uri")) copy.written_beside = uri->text;
  }
  return copy;
}

std::optional<Node> parse_yaml(const std::string& text, Problems& problems) {
  // yaml-cpp overlooks a quote that is never closed if the text ends in a line break.
  std::istringstream stream(text + "\n#");
  TreeBuilder builder(text);
  try {
    refuse_bracket_flood(text);
    YAML::Parser parser(stream);
    for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
      if (documents > kMostDocuments) {
        throw YamlError({}, "not valid YAML: text stands outside the document",
                        "remove stray commas and '---' lines");
      }
    }
    return builder.take_root();
  } catch (const YamlError& refusal) {
    problems.add(refusal.at, refusal.what(), refusal.hint());
  } catch (const YAML::Exception& error) {
    report_syntax_error(error, text, problems);
  }
  return {};
}

}  // namespace rowlift::config
