#include "kafka/library.h"

#include <dlfcn.h>

#include <string>

#include "core/error.h"

namespace rowlift::kafka {
namespace {

[[noreturn]] void refuse_library(const std::string& cause) {
  throw Error(ErrorCode::io_error, "the Kafka source cannot load librdkafka: " + cause,
              "Install librdkafka 2.0 or later; on Debian, the package librdkafka1.");
}

template <typename Function>
void find_function(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) refuse_library(dlerror());
}

RdKafka load_library() {
  void* library = dlopen("librdkafka.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) refuse_library(dlerror());
  RdKafka loaded{};
#define ROWLIFT_FIND(name) find_function(library, "rd_kafka_" #name, loaded.name);
  ROWLIFT_RDKAFKA_FUNCTIONS(ROWLIFT_FIND)
#undef ROWLIFT_FIND
  find_function(library, "rd_kafka_new", loaded.create);
  find_function(library, "rd_kafka_metadata", loaded.metadata);
  return loaded;
}

}  // namespace

const RdKafka& rdkafka() {
  static const RdKafka loaded = load_library();
  return loaded;
}

}  // namespace rowlift::kafka
