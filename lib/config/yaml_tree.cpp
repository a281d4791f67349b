#include "config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "config/words.h"

namespace rowlift::config {
namespace {

constexpr size_t kDeepestNesting = 32;
constexpr size_t kMostNodes = 50'000;
constexpr size_t kMostBytes = size_t{4} << 20;
constexpr int kMostDocuments = 4;  // Blank ones, such as a closing "---" leaves, are tolerated.

Position position_of(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

// Stops the parser from inside one of its callbacks.
struct Refusal : Error {
  Refusal(Position position, const std::string& message, const std::string& fix)
      : Error(ErrorCode::invalid_file, message, fix), at(position) {}
  Position at;
};

// Replaces each `<<: *other` by the entries of `other` that the map does not have itself.
void merge_inherited_entries(Node& map) {
  std::vector<Node> entries;
  std::vector<Node> parents;
  std::set<std::string> names;
  for (size_t i = 0; i + 1 < map.children.size(); i += 2) {
    Node& value = map.children[i + 1];
    if (map.children[i].text == "<<" && value.kind == Node::Kind::map) {
      parents.push_back(std::move(value));
      continue;
    }
    names.insert(map.children[i].text);
    entries.push_back(std::move(map.children[i]));
    entries.push_back(std::move(value));
  }
  for (Node& parent : parents) {
    for (size_t i = 0; i + 1 < parent.children.size(); i += 2) {
      if (!names.insert(parent.children[i].text).second) continue;
      entries.push_back(std::move(parent.children[i]));
      entries.push_back(std::move(parent.children[i + 1]));
    }
  }
  map.children = std::move(entries);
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
      throw Refusal(position_of(mark), "this alias stands inside its own anchor", "remove it");
    }
    charge(found->second, position_of(mark), open_.size());
    Node copy = found->second;
    copy.at = position_of(mark);
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool tagged = tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:");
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
      throw Refusal(at, "the file nests more than 32 levels deep", "a task needs three at most");
    }
    if (++nodes_ > kMostNodes || bytes_ > kMostBytes) {
      throw Refusal(at, "the file holds too many values, counting what its aliases repeat",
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
      throw Refusal(node.at, "a second YAML document starts here",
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
      throw Refusal(at, "the file nests more than 32 levels deep", "a task needs three at most");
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

std::optional<Node> parse_yaml(const std::string& text, Problems& problems) {
  // yaml-cpp overlooks a quote that is never closed if the text ends in a line break.
  std::istringstream stream(text + "\n#");
  TreeBuilder builder(text);
  try {
    refuse_bracket_flood(text);
    YAML::Parser parser(stream);
    for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
      if (documents > kMostDocuments) {
        throw Refusal({}, "not valid YAML: text stands outside the document",
                      "remove stray commas and '---' lines");
      }
    }
    return builder.take_root();
  } catch (const Refusal& refusal) {
    problems.add(refusal.at, refusal.what(), refusal.hint());
  } catch (const YAML::Exception& error) {
    report_syntax_error(error, text, problems);
  }
  return {};
}

}  // namespace rowlift::config
