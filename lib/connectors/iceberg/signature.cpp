#include "connectors/iceberg/signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "core/text.h"
#include "net/uri.h"

namespace rowlift::iceberg {
namespace {

const unsigned char* unsigned_data(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_hex(std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(unsigned_data(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_data(text), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

// Every service but S3 wants the path, which is already escaped, escaped again.
std::string canonical_path(std::string_view path) {
  std::string canonical;
  for (const char c : path) canonical += c == '/' ? "/" : percent_encoded({&c, 1});
  return canonical;
}

}  // namespace

void sign(http::Request& request, const SigningScope& scope, const AwsKeys& keys, std::time_t now) {
  std::tm parts{};
  std::array<char, 20> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
  const std::string moment = stamp.data();
  const std::string body = sha256_hex(join(request.body, "", std::identity()));

  Properties headers = {
      {"host", scope.host}, {"x-amz-content-sha256", body}, {"x-amz-date", moment}};
  if (!keys.session_token.empty()) headers["x-amz-security-token"] = keys.session_token;
  const std::string names = join(headers, ";", [](const auto& header) { return header.first; });
  std::string lines;
  for (const auto& [name, value] : headers) {
    lines += name + ":" + value + "\n";
    request.headers.push_back(name + ": " + value);
  }

  std::string_view path = request.target;
  const std::string query(cut_after(path, '?'));
  const std::string canonical =
      join({request.method, canonical_path(path), query, lines, names, body}, "\n");
  const std::vector<std::string> steps = {moment.substr(0, 8), scope.region, scope.service,
                                          "aws4_request"};
  std::string key = "AWS4" + keys.secret;
  for (const std::string& step : steps) key = hmac(key, step);
  const std::string signed_text =
      join({"AWS4-HMAC-SHA256", moment, join(steps, "/"), sha256_hex(canonical)}, "\n");
  request.headers.push_back("Authorization: AWS4-HMAC-SHA256 Credential=" + keys.id + "/" +
                            join(steps, "/") + ", SignedHeaders=" + names +
                            ", Signature=" + to_hex(hmac(key, signed_text)));
}

}  // namespace rowlift::iceberg
