#pragma once

#include <ctime>
#include <string>

#include "connectors/iceberg/formats.h"
#include "net/http.h"

namespace rowlift::iceberg {

struct SigningScope {
  std::string host;  // With its port, unless that is the scheme's own.
  std::string region;
  std::string service;
};

// Adds the headers of AWS Signature Version 4. The request's query has at most one parameter.
void sign(http::Request& request, const SigningScope& scope, const AwsKeys& keys, std::time_t now);

}  // namespace rowlift::iceberg
