#pragma once

#include "connectors/registry/registry.h"
#include "task_folder.h"

namespace rowlift {

struct PipelineFolder : TaskFolder {
  PipelineFolder() {
    options.sources = file_options().sources;
    options.sinks = file_options().sinks;
  }

  static std::string pipeline(const std::string& table = "",
                              const std::string& source = "uri: 'postgres://etl@db/shop'",
                              const std::string& sink = "uri: 'postgres://etl@dwh/raw'") {
    return "pipeline: Orders-Audit\nsource: {" + source + "}\nsink: {" + sink +
           "}\ntables:\n  - {source: shop.orders, target: copy, " + table + "}\n";
  }

  PipelineSpec valid(const std::string& yaml) const {
    REQUIRE(problems(yaml) == "");
    return load(yaml).pipeline.value();
  }
};

inline const std::string kSource = "uri: 'postgres://etl@db/shop'";

}  // namespace rowlift
