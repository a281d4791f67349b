#pragma once

#include "connectors/mysql/address.h"
#include "connectors/mysql/client.h"

namespace rowlift::mysql {

// Decides what a login may send, once the server has said whether it has TLS. The server picks the
// method, and left to themselves the client libraries would answer some with the password itself.
// MariaDB's even does so when TLS was required, and finds out afterwards that there was none.
// Its options can only forbid a method outright, which would rule out LDAP and PAM over TLS, and a
// trial connection would say nothing about the next one.
//
// It guards the mysql_real_connect() that its thread calls while it lives.
class LoginGuard {
 public:
  // A Unix socket is `local`: it counts as private, as it does for the server.
  LoginGuard(MYSQL* handle, TlsMode mode, bool local);
  LoginGuard(const LoginGuard&) = delete;
  LoginGuard& operator=(const LoginGuard&) = delete;
  ~LoginGuard();

  // Called before a method sends anything.
  bool admits(MYSQL* handle, bool sends_password);
  void throw_if_refused(Role role) const;
  // A server that asks for no password at all has not met the guard.
  void check_connected(MYSQL* handle, Role role) const;

 private:
  TlsMode mode_;
  bool local_;
  enum class Refused { nothing, no_tls, clear_password } refused_ = Refused::nothing;
};

}  // namespace rowlift::mysql
