#include "connectors/kafka/library.h"

#include "core/shared_library.h"

namespace rowlift::kafka {
namespace {

RdKafka load_library() {
  const SharedLibrary library(
      "librdkafka.so.1", "librdkafka",
      "Install librdkafka 2.0 or later; on Debian, the package librdkafka1.");
  RdKafka loaded{};
#define ROWLIFT_FIND(name) library.find("rd_kafka_" #name, loaded.name);
  ROWLIFT_RDKAFKA_FUNCTIONS(ROWLIFT_FIND)
#undef ROWLIFT_FIND
  library.find("rd_kafka_new", loaded.create);
  library.find("rd_kafka_metadata", loaded.metadata);
  return loaded;
}

}  // namespace

const RdKafka& rdkafka() {
  static const RdKafka loaded = load_library();
  return loaded;
}

}  // namespace rowlift::kafka
