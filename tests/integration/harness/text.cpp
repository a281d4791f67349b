#include "harness/text.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <stdexcept>

namespace rowlift::test {

Strings split(const std::string& text, const std::string& separator) {
  Strings pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return pieces;
}

std::string join(const Strings& pieces, const std::string& separator) {
  std::string text;
  for (size_t i = 0; i < pieces.size(); ++i) text += (i == 0 ? "" : separator) + pieces[i];
  return text;
}

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string json_at(const std::string& json, const std::string& path) {
  const auto document = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  const nlohmann::json::json_pointer pointer("/" + path);
  if (document.is_discarded() || !document.contains(pointer)) return "(absent)";
  const auto& value = document[pointer];
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string json_quote(const std::string& text) { return nlohmann::json(text).dump(); }

std::string unique_name(const std::string& prefix) {
  static const std::string process = std::to_string(std::random_device()());
  static int count = 0;
  return prefix + "_" + process + "_" + std::to_string(++count);
}

}  // namespace rowlift::test
