#include "connectors/iceberg/formats.h"

#include <filesystem>

#include "core/error.h"
#include "core/shared_library.h"

namespace rowlift::iceberg {
namespace {

constexpr std::string_view kLibraryName = "librowlift-iceberg.so";

std::filesystem::path find_library() {
  const std::filesystem::path home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const std::filesystem::path& folder : {home, home.parent_path() / "lib" / "rowlift"}) {
    if (exists(folder / kLibraryName)) return folder / kLibraryName;
  }
  throw Error(ErrorCode::unsupported_engine,
              "writing Iceberg needs " + std::string(kLibraryName) + ", which is neither in " +
                  home.string() + " nor in ../lib/rowlift",
              "Copy it there from the build, or build rowlift with -DROWLIFT_ICEBERG=ON.");
}

const Formats& load_library() {
  const SharedLibrary library(find_library(), "Iceberg's library",
                              "It needs Apache Arrow and Apache Avro, and must come from this "
                              "program's build; scripts/build sees to all three.");
  decltype(&rowlift_formats_2) entry = nullptr;
  library.find("rowlift_formats_2", entry);
  return *entry();
}

}  // namespace

const Formats& formats() {
  static const Formats& loaded = load_library();
  return loaded;
}

}  // namespace rowlift::iceberg
