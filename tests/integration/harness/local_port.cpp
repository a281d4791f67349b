#include "harness/local_port.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

namespace rowlift::test {

LocalPort::LocalPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "taking a port");
  }
  number_ = ntohs(address.sin_port);
}

LocalPort::~LocalPort() { close(socket_); }

std::string LocalPort::uri(const std::string& scheme, const std::string& credentials) const {
  return scheme + "://" + credentials + "@127.0.0.1:" + std::to_string(number_) + "/shop";
}

void LocalPort::listen() const {
  if (::listen(socket_, 8) != 0) throw std::system_error(errno, std::generic_category(), "listen");
}

bool LocalPort::was_contacted() const {
  pollfd pending{.fd = socket_, .events = POLLIN};
  return poll(&pending, 1, 0) > 0;
}

}  // namespace rowlift::test
