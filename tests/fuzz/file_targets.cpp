#include <sys/mman.h>
#include <unistd.h>

#include "config/task_file.h"
#include "config/text_file.h"
#include "config/uri.h"
#include "connectors/registry/registry.h"
#include "core/text.h"
#include "targets.h"

namespace rowlift::fuzz {
namespace {

void parse_task_file(std::string_view input) {
  static const int file = memfd_create("task.yaml", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, input.data(), input.size(), 0) != std::ssize(input)) {
    std::abort();
  }
  static const LoadOptions options = [] {
    LoadOptions made = file_options();
    made.allow_unset = true;  // So that no password file is opened.
    made.environment = [](const std::string& name) {
      return name.ends_with("D") ? std::optional<std::string>("p@ss:word/1") : std::nullopt;
    };
    return made;
  }();
  if (!load_task_file("/proc/self/fd/" + std::to_string(file), options).problems.empty()) {
    throw Error(ErrorCode::invalid_file, "", "");
  }
}

std::vector<std::string> example_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(ROWLIFT_EXAMPLES)) {
    if (entry.path().extension() == ".yaml") files.push_back(config::read_text_file(entry.path()));
  }
  return files;
}

void parse_uri(std::string_view input) {
  // A file cannot hold these.
  if (input.find('\0') != input.npos || find_invalid_utf8(input) != input.npos) return;
  if (!config::scheme_of(input)) return;
  const Endpoint endpoint = config::parse_endpoint(input);
  static const LoadOptions options = file_options();
  for (const auto& systems : {options.sources, options.sinks}) {
    for (const SystemInfo& system : systems) {
      for (const SchemeInfo& scheme : system.schemes) {
        if (scheme.scheme == endpoint.scheme && scheme.check_uri) scheme.check_uri(endpoint);
      }
    }
  }
}

std::vector<std::string> example_uris() {
  return {"postgres://etl:p%40ss@db1:5432,[::1]:5433/shop?sslmode=require&application_name=x",
          "postgresql:///shop?host=/run/postgresql&password=secret",
          "mysql://etl:secret@[::1]:3306/shop?ssl-mode=VERIFY_CA&ssl-ca=ca.pem",
          "mariadb://etl@/shop?socket=%2Frun%2Fmysqld.sock&tls=skip-verify",
          "https://etl:secret@warehouse:8443/raw?ssl-ca=ca.pem"};
}

}  // namespace

std::vector<Target> file_targets() {
  return {{"task_file", parse_task_file, example_files}, {"uri", parse_uri, example_uris}};
}

}  // namespace rowlift::fuzz
