#pragma once

#include <string>

#include "harness/server.h"
#include "harness/workspace.h"

namespace rowlift::test {

// SeaweedFS's catalog. Its user and password are the keys of its S3. Tag a case that uses it
// [iceberg], by which scripts/test leaves it out where there is no SeaweedFS.
const Server& iceberg();

// A namespace of one test's own, and readers that share no code with the product.
class Lake {
 public:
  // Gives the workspace the variables that lead to S3.
  explicit Lake(Workspace& workspace);

  const std::string& name() const { return name_; }
  std::string uri = "http://127.0.0.1:" + iceberg().port;
  std::string warehouse_keys = "warehouse: 's3://lake/', prefix: lake";

  // Runs a statement of iceberg_tools.py's, and returns its value as text. Throws if it fails.
  std::string python(const std::string& statement) const;
  // DuckDB's SQL over this namespace. Returns rows as "1|a; 2|NULL".
  std::string query(const std::string& sql) const {
    return python("query(" + json_quote(sql) + ")");
  }

  // Sends the pipeline through the proxy of catalog_proxy.py, which Python then knows as `proxy`.
  void use_proxy() { uri = python("proxy.start()"); }

  // The call of ClickHouse's table function that reads a table.
  std::string for_clickhouse(const std::string& table) const;

 private:
  std::string name_;
};

}  // namespace rowlift::test
