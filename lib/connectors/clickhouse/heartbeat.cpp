#include "connectors/clickhouse/heartbeat.h"

#include "core/error.h"

namespace rowlift::clickhouse {
namespace {

using namespace std::chrono_literals;

// Twenty seconds, which is how long a machine that vanished holds its targets. The server looks at
// the connection between rows.
constexpr std::string_view kSleep = "SELECT sleepEachRow(0.05) FROM numbers(400) FORMAT Null";
constexpr std::string_view kSleepSettings =
    "max_block_size=1&max_threads=1&interactive_delay=10000&log_queries=0"
    "&limit=0&send_progress_in_http_headers=0"
    "&cancel_http_readonly_queries_on_client_close=1&readonly=2";

std::string heartbeat_id(const std::string& process) { return statement_id(process) + "-alive"; }

}  // namespace

Heartbeat::Heartbeat(const Address& address) : http_(address), thread_([this] { keep_up(); }) {}

Heartbeat::~Heartbeat() {
  {
    const std::lock_guard lock(mutex_);
    leaving_ = true;
  }
  leaves_.notify_one();
  http_.interrupt();
  thread_.join();
}

void Heartbeat::keep_up() {
  const std::string parameters =
      std::string(kSleepSettings) + "&query_id=" + heartbeat_id(process_name());
  std::chrono::milliseconds pause{};
  std::unique_lock lock(mutex_);
  while (!leaves_.wait_for(lock, pause, [&] { return leaving_; })) {
    lock.unlock();
    const auto started = std::chrono::steady_clock::now();
    try {
      http_.post(parameters, {kSleep});
    } catch (const Error&) {
      // The sink's own statements meet the same trouble, and report it.
    }
    const bool slept = std::chrono::steady_clock::now() - started > 1s;
    pause = slept ? 0ms : std::min<std::chrono::milliseconds>(pause * 2 + 5ms, 1s);
    lock.lock();
  }
}

bool wait_until_gone(Client& client, const std::string& process) {
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  const auto is_absent = [&] {
    return !client.is_running(heartbeat_id(process)) && !client.is_running(statement_id(process));
  };
  // One look may fall between two of a living process's queries.
  for (bool was_absent = false;;) {
    const bool absent = is_absent();
    if (absent && was_absent) return true;
    if (!absent && std::chrono::steady_clock::now() > deadline) return false;
    was_absent = absent;
    std::this_thread::sleep_for(30ms);
  }
}

}  // namespace rowlift::clickhouse
