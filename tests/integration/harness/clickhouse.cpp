#include "harness/clickhouse.h"

#include <iostream>
#include <stdexcept>

#include "harness/process.h"
#include "harness/server.h"

namespace rowlift::test {
namespace {

std::string origin(const std::string& user) {
  return "http://" + user + ":" + clickhouse().password + "@127.0.0.1:" + clickhouse().port;
}

std::string post(const std::string& database, const std::string& statement) {
  Process curl(
      {"curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--data-raw",
       statement,
       origin(clickhouse().user) + "/?wait_end_of_query=1&async_insert=0&database=" + database});
  const int status = curl.wait().status;
  std::string output = curl.take_output();
  if (status != 0) throw std::runtime_error(statement + "\n" + output + curl.take_errors());
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

}  // namespace

ClickHouse::ClickHouse() : name_(unique_name("rowlift_sink")) {
  post("system", "CREATE DATABASE " + name_);
}

ClickHouse::~ClickHouse() {
  try {
    post("system", "DROP DATABASE IF EXISTS " + name_ + " SYNC");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

std::string ClickHouse::uri() const { return origin("loader") + "/" + name_; }

std::string ClickHouse::query(const std::string& statement) const { return post(name_, statement); }

}  // namespace rowlift::test
