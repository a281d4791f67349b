#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/cancellation.h"
#include "core/endpoint.h"
#include "formats/schema.h"
#include "net/http.h"

namespace rowlift::kafka {

// A schema registry that speaks Confluent's protocol. It is asked for each schema once.
class Registry {
 public:
  Registry(const Endpoint& address, Cancellation& cancellation);

  // As SchemaLookup. A registry that cannot answer is an Error, so no message is skipped for that.
  const Schema& find(uint32_t id);

 private:
  struct Entry {
    SchemaSet set;
    const Schema* schema = nullptr;
  };

  const Schema& add(const std::string& path, SchemaSet& set, std::set<std::string>& added);
  std::string fetch(const std::string& path);

  std::string base_path_;
  http::Connection connection_;
  Cancellation::Subscription subscription_;
  std::map<uint32_t, std::unique_ptr<Entry>> entries_;
};

}  // namespace rowlift::kafka
