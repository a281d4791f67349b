#include "clickhouse/client.h"

#include <algorithm>
#include <random>
#include <thread>

#include "core/error.h"
#include "core/text.h"

namespace rowlift::clickhouse {
namespace {

// Whatever the user's profile says: a reply means that the work is done, an error shows in the
// status, and the server converts nothing.
constexpr std::string_view kSettings =
    "wait_end_of_query=1&http_write_exception_in_output_format=0&async_insert=0"
    "&insert_deduplicate=1&input_format_native_allow_types_conversion=0"
    "&input_format_skip_unknown_fields=0&input_format_null_as_default=0&replace_running_query=0";

constexpr long kOk = 200;
constexpr size_t kLongestCause = 600;

enum ServerCode : int64_t {
  kNoSuchColumn = 16,
  kTypeMismatch = 53,
  kUnknownTable = 60,
  kUnknownDatabase = 81,
  kTimeoutExceeded = 159,
  kReadOnly = 164,
  kUnknownUser = 192,
  kWrongPassword = 193,
  kRequiredPassword = 194,
  kTooManyQueries = 202,
  kSocketTimeout = 209,
  kNetworkError = 210,
  kSameIdRunning = 216,
  kMemoryLimit = 241,
  kTooManyParts = 252,
  kQueryCancelled = 394,
  kAccessDenied = 497,
  kAuthenticationFailed = 516,
};

// Zero if the reply is not one of ClickHouse's errors.
int64_t code_of(const Reply& reply) {
  constexpr std::string_view kStart = "Code: ";
  std::string_view text = reply.body;
  if (reply.status == kOk || !text.starts_with(kStart)) return 0;
  text.remove_prefix(kStart.size());
  return parse_integer(text.substr(0, text.find('.'))).value_or(0);
}

std::string cause_of(const Reply& reply) {
  std::string line = reply.body.substr(0, std::min(reply.body.find('\n'), kLongestCause));
  const bool readable = is_utf8(line);
  std::ranges::replace_if(
      line, [&](unsigned char byte) { return byte < ' ' || (byte > '~' && !readable); }, '?');
  return line;
}

Error foreign_reply(ErrorCode code, const Reply& reply, const std::string& origin) {
  return {code,
          "The server at " + origin + " did not answer as ClickHouse does (HTTP status " +
              std::to_string(reply.status) + ").",
          "Check that sink.uri names ClickHouse's HTTP port, usually 8123 or 8443, and any proxy "
          "on the way."};
}

Error error_of(const Reply& reply, const std::string& origin) {
  const std::string message = "ClickHouse at " + origin + " answered: " + cause_of(reply);
  switch (code_of(reply)) {
    case 0: {
      const bool passing = reply.status == 429 || reply.status >= 500;
      return foreign_reply(passing ? ErrorCode::connection_lost : ErrorCode::query_failed, reply,
                           origin);
    }
    case kUnknownUser:
    case kWrongPassword:
    case kRequiredPassword:
    case kAuthenticationFailed:
      return {ErrorCode::access_denied, message, "Check the sink's user and password."};
    case kReadOnly:
    case kAccessDenied:
      return {ErrorCode::permission_denied, message, "Grant that to the sink's user."};
    case kUnknownTable:
    case kUnknownDatabase:
      return {ErrorCode::table_not_found, message,
              "If it was dropped, start afresh with `rowlift state reset`."};
    case kNoSuchColumn:
    case kTypeMismatch:
      return {ErrorCode::schema_drift, message,
              "The target was altered while the pipeline ran. Run the pipeline again."};
    case kTimeoutExceeded:
    case kTooManyQueries:
    case kSocketTimeout:
    case kNetworkError:
    case kSameIdRunning:
    case kMemoryLimit:
    case kTooManyParts:
    case kQueryCancelled:
      return {ErrorCode::connection_lost, message, "The server is busy or stopping; try later."};
    default: return {ErrorCode::query_failed, message, "The server's log may say more."};
  }
}

// Both take their value off the front of `bytes`, and return nothing if those end too soon.
std::optional<size_t> take_length(std::string_view& bytes) {
  size_t length = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    length |= size_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return length;
  }
  return {};
}

std::optional<Row> take_row(std::string_view& bytes, size_t columns) {
  Row row;
  while (row.size() < columns) {
    const std::optional<size_t> length = take_length(bytes);
    if (!length || *length > bytes.size()) return {};
    row.emplace_back(bytes.substr(0, *length));
    bytes.remove_prefix(*length);
  }
  return row;
}

std::optional<std::vector<Row>> parse_rows(std::string_view bytes) {
  const size_t columns = take_length(bytes).value_or(0);
  if (columns == 0 || !take_row(bytes, columns)) return {};
  std::vector<Row> rows;
  while (!bytes.empty()) {
    std::optional<Row> row = take_row(bytes, columns);
    if (!row) return {};
    rows.push_back(std::move(*row));
  }
  return rows;
}

}  // namespace

const std::string& process_name() {
  static const std::string name = [] {
    std::random_device random;
    std::string bytes(8, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return to_hex(bytes);
  }();
  return name;
}

std::string statement_id(const std::string& process) { return "rowlift-" + process; }

Client::Client(const ConnectOptions& options)
    : address_(Address::parse(options.endpoint)),
      patience_(options.lock_timeout_seconds),
      http_(address_),
      subscription_(*options.cancellation, [this](bool) { http_.interrupt(); }) {}

void Client::execute(const std::string& statement) { send("", {statement}); }

std::vector<Row> Client::select(const std::string& query) {
  auto rows = parse_rows(send("&use_query_cache=0", {query, " FORMAT RowBinaryWithNames"}));
  if (!rows) throw foreign_reply(ErrorCode::query_failed, {kOk, ""}, http_.origin());
  return std::move(*rows);
}

void Client::insert(const std::string& statement, std::vector<std::string_view> block,
                    const std::string& token) {
  block.insert(block.begin(), {statement, "\n"});
  send("&insert_deduplication_token=" + token, block);
}

bool Client::is_running(const std::string& query_id) {
  const Reply reply = post("&query_id=" + query_id, {"SELECT 1"});
  if (code_of(reply) == kSameIdRunning) return true;
  if (reply.status != kOk) throw error_of(reply, http_.origin());
  return false;
}

Reply Client::post(const std::string& parameters, const std::vector<std::string_view>& body) {
  http_.forget_interruption();
  return http_.post(std::string(kSettings) + parameters, body);
}

std::string Client::send(const std::string& parameters, const std::vector<std::string_view>& body) {
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  while (true) {
    Reply reply = post("&query_id=" + statement_id(process_name()) + parameters, body);
    if (reply.status == kOk) return std::move(reply.body);
    if (code_of(reply) != kSameIdRunning || std::chrono::steady_clock::now() > deadline) {
      throw error_of(reply, http_.origin());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace rowlift::clickhouse
