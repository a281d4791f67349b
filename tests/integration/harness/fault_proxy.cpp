#include "harness/fault_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>
#include <optional>
#include <utility>

namespace rowlift::test {
namespace {

// PostgreSQL's Terminate or MySQL's COM_QUIT. The client waits for no answer, so no harm to one
// would be felt.
bool is_goodbye(std::string_view request) {
  using namespace std::string_view_literals;
  return request == "X\0\0\0\4"sv || request == "\1\0\0\0\1"sv;
}

}  // namespace

struct FaultProxy::Link {
  Link(int listener, int server_port)
      : client(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)),
        server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(server_port),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    closed = connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;
    const int on = 1;
    for (const int end : {client, server})
      setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    close(client);
    close(server);
  }

  int client;
  int server;
  bool closed = false;
  bool frozen = false;
  std::optional<bool> is_replying;
  std::string request;
};

bool Step::is_commit() const {
  return request.substr(0, request.find_last_not_of('\0') + 1).ends_with("COMMIT");
}

FaultProxy::FaultProxy(const Database& database, Harm harm,
                       std::function<bool(const Step&)> strikes)
    : harm_(harm), strikes_(std::move(strikes)) {
  const Server& server = database.server();
  uri_ = port_.uri(server.scheme, server.user + ":" + server.password);
  uri_.replace(uri_.rfind('/') + 1, std::string::npos,
               database.name() + database.pick("?sslmode=disable", "?ssl-mode=DISABLED"));
  port_.listen();
  thread_ = std::jthread(
      [this, port = std::stoi(server.port)](const std::stop_token& stop) { relay(stop, port); });
}

void FaultProxy::aim_at(int step) {
  steps_ = 0;
  aim_ = step;
  has_struck_ = false;
  resumed_ = step == 0;
}

void FaultProxy::relay(const std::stop_token& stop, int server_port) {
  std::list<Link> links;
  while (!stop.stop_requested()) {
    std::vector<pollfd> ends = {{port_.descriptor(), POLLIN}};
    for (const Link& link : links) {
      ends.push_back({link.client, POLLIN});
      ends.push_back({link.frozen ? -1 : link.server, POLLIN});
    }
    poll(ends.data(), ends.size(), 10);
    size_t at = 1;
    for (Link& link : links) {
      for (const bool is_reply : {false, true}) {
        if (ends[at++].revents != 0 && !link.closed) pass(link, is_reply, stop);
      }
    }
    if (ends[0].revents != 0) links.emplace_back(port_.descriptor(), server_port);
    links.remove_if([](const Link& link) { return link.closed; });
  }
}

void FaultProxy::pass(Link& link, bool is_reply, const std::stop_token& stop) {
  std::array<char, 65536> bytes;
  const ssize_t size = read(is_reply ? link.server : link.client, bytes.data(), bytes.size());
  link.closed = size <= 0;
  if (link.closed || link.frozen) return;
  // MySQL does not answer the closing of a statement, so COMMIT may follow without a turn.
  const std::string_view sent(bytes.data(), size);
  const bool commits = !is_reply && Step{false, sent}.is_commit();
  const bool is_turn = std::exchange(link.is_replying, is_reply) != is_reply;
  if (commits || (is_turn && (is_reply || !is_goodbye(sent)))) {
    if (!is_reply) link.request.assign(bytes.data(), size);
    const bool is_chosen = ++steps_ == aim_ || (strikes_ && strikes_({is_reply, link.request}));
    if (is_chosen && !has_struck_.exchange(true)) {
      link.closed = harm_ == Harm::cut;
      link.frozen = harm_ == Harm::freeze;
      if (harm_ != Harm::suspend) return;
      while (!resumed_ && !stop.stop_requested()) usleep(1000);
    }
  }
  send(is_reply ? link.client : link.server, bytes.data(), size, MSG_NOSIGNAL);
}

}  // namespace rowlift::test
