// libFuzzer's entry points. ROWLIFT_FUZZ_TARGET names the target; without it, they are listed.
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "targets.h"

namespace {
rowlift::fuzz::Target chosen;
}

// The seeds are written to the first argument, the corpus, if that is a folder.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const char* name = std::getenv("ROWLIFT_FUZZ_TARGET");
  for (const rowlift::fuzz::Target& target : rowlift::fuzz::all_targets()) {
    if (name == nullptr) std::puts(std::string(target.name).c_str());
    if (name != nullptr && target.name == name) chosen = target;
  }
  if (chosen.parse == nullptr) std::exit(name == nullptr ? 0 : 2);
  if (*count < 2 || !std::filesystem::is_directory((*arguments)[1])) return 0;
  int number = 0;
  for (const std::string& seed : chosen.seeds()) {
    const std::filesystem::path corpus = (*arguments)[1];
    std::ofstream(corpus / ("seed" + std::to_string(++number)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen.run({data, size});
  return 0;
}
