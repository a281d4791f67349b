#pragma once

#include <string>

namespace rowlift::test {

// A port of 127.0.0.1 that this test owns, with no database behind it.
class LocalPort {
 public:
  LocalPort();
  ~LocalPort();
  LocalPort(const LocalPort&) = delete;
  LocalPort& operator=(const LocalPort&) = delete;

  std::string uri(const std::string& scheme, const std::string& credentials = "etl") const;

  // Until this is called, connections are refused.
  void listen() const;
  bool was_contacted() const;

  int descriptor() const { return socket_; }

 private:
  int socket_;
  int number_ = 0;
};

}  // namespace rowlift::test
