#include "harness/mysql_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>
#include <utility>

namespace rowlift::test {
namespace {

bool receive_packet(int from, MysqlPacket& packet) {
  std::array<unsigned char, 4> head{};
  if (recv(from, head.data(), head.size(), MSG_WAITALL) != std::ssize(head)) return false;
  packet.number = head[3];
  packet.body.resize(head[0] | head[1] << 8 | head[2] << 16);
  return packet.body.empty() ||
         recv(from, packet.body.data(), packet.body.size(), MSG_WAITALL) == std::ssize(packet.body);
}

bool send_packet(int to, const MysqlPacket& packet) {
  const size_t size = packet.body.size();
  const std::string bytes =
      std::string{static_cast<char>(size), static_cast<char>(size >> 8),
                  static_cast<char>(size >> 16), static_cast<char>(packet.number)} +
      packet.body;
  return send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

MysqlProxy::MysqlProxy(const Database& database, std::function<void(MysqlPacket&)> edit)
    : database_(database), edit_(std::move(edit)) {
  port_.listen();
  listener_ = std::jthread([this](const std::stop_token& stop) {
    std::list<std::jthread> links;
    while (!stop.stop_requested()) {
      pollfd waiting{port_.descriptor(), POLLIN};
      if (poll(&waiting, 1, 10) <= 0) continue;
      const int client = accept4(port_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
      links.emplace_back([this, client](const std::stop_token& end) { relay(end, client); });
    }
  });
}

std::string MysqlProxy::uri(const User& user) const {
  const std::string uri = port_.uri(database_.server().scheme, user.name + ":" + user.password);
  return uri.substr(0, uri.rfind('/') + 1) + database_.name();
}

Strings MysqlProxy::sent() {
  const std::lock_guard lock(mutex_);
  return sent_;
}

void MysqlProxy::relay(const std::stop_token& stop, int client) {
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(std::stoi(database_.server().port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  for (const int end : {client, server}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  bool is_open = connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  for (bool greeted = false; is_open && !stop.stop_requested();) {
    std::array<pollfd, 2> ends = {{{client, POLLIN}, {server, POLLIN}}};
    if (poll(ends.data(), ends.size(), 10) <= 0) continue;
    MysqlPacket packet{.is_reply = ends[0].revents == 0};
    if (!receive_packet(packet.is_reply ? server : client, packet)) break;
    // After the version come the session's id, eight bytes of salt, a zero and the capabilities.
    if (!std::exchange(greeted, true)) packet.body.at(packet.body.find('\0') + 15) &= ~0x08;
    inspect(packet);
    is_open = send_packet(packet.is_reply ? client : server, packet);
  }
  close(client);
  close(server);
}

void MysqlProxy::inspect(MysqlPacket& packet) {
  const std::lock_guard lock(mutex_);
  if (!packet.is_reply) sent_.push_back(packet.body);
  if (edit_) edit_(packet);
}

}  // namespace rowlift::test
