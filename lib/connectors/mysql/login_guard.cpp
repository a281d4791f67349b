#include "connectors/mysql/login_guard.h"

#ifdef MARIADB_PACKAGE_VERSION
#include <mysql/plugin_auth.h>
#else
#include <mysql/client_plugin.h>
#endif

#include <array>
#include <utility>

#include "connectors/sql/errors.h"

namespace rowlift::mysql {
namespace {

#ifdef MARIADB_PACKAGE_VERSION
// As in its client_plugin.h, which includes a header that is not installed.
struct LoginPlugin {
  MYSQL_CLIENT_PLUGIN_HEADER
  int (*authenticate_user)(MYSQL_PLUGIN_VIO*, MYSQL*);
};
constexpr int kLoginPluginType = 2;
#else
using LoginPlugin = auth_plugin_t;
constexpr int kLoginPluginType = MYSQL_CLIENT_AUTHENTICATION_PLUGIN;
#endif

struct LoginMethod {
  const char* name;
  bool sends_password;
};

// Oracle's library sets up the TLS that was asked for before it runs any method.
constexpr std::array kLoginMethods = {
    LoginMethod{"mysql_clear_password", true},
#ifdef MARIADB_PACKAGE_VERSION
    LoginMethod{"dialog", true},
    LoginMethod{"mysql_native_password", false},
    LoginMethod{"caching_sha2_password", false},
    LoginMethod{"sha256_password", false},
    LoginMethod{"client_ed25519", false},
    LoginMethod{"parsec", false},
    LoginMethod{"auth_gssapi_client", false},
#endif
};

thread_local LoginGuard* current_guard = nullptr;

// Neither library has a hook between the server's greeting and its own reply, so the guard stands
// in front of each plugin's entry point.
template <size_t kMethod>
void guard_method(MYSQL* scratch, std::string& guarded) {
  constexpr const char* kName = kLoginMethods[kMethod].name;
  auto* plugin =
      reinterpret_cast<LoginPlugin*>(mysql_client_find_plugin(scratch, kName, kLoginPluginType));
  if (plugin == nullptr) return;
  static const auto unguarded = plugin->authenticate_user;
  plugin->authenticate_user = [](MYSQL_PLUGIN_VIO* link, MYSQL* handle) {
    const bool admitted = current_guard != nullptr &&
                          current_guard->admits(handle, kLoginMethods[kMethod].sends_password);
    return admitted ? unguarded(link, handle) : CR_ERROR;
  };
  guarded += std::string(kName) + ",";
}

// Returns the names of those that the library has.
template <size_t... kMethods>
std::string guard_methods(std::index_sequence<kMethods...> /*all*/) {
  const Handle scratch(mysql_init(nullptr));
  std::string guarded;
  (guard_method<kMethods>(scratch.get(), guarded), ...);
  return guarded;
}

// Believing itself encrypted, MariaDB's library would send a SHA-2 method's password as it is.
void give_up_tls([[maybe_unused]] MYSQL* handle) {
#ifdef MARIADB_PACKAGE_VERSION
  const Flag off = 0;
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &off);
  mysql_options(handle, MYSQL_OPT_SSL_CERT, nullptr);
  mysql_options(handle, MYSQL_OPT_SSL_KEY, nullptr);
#endif
}

Error lacks_tls(Role role) {
  return sql::server_error(ErrorCode::connection_failed, role,
                           "ssl-mode asks for TLS, which the server does not offer");
}

}  // namespace

LoginGuard::LoginGuard([[maybe_unused]] MYSQL* handle, TlsMode mode, bool local)
    : mode_(mode), local_(local) {
  [[maybe_unused]] static const std::string guarded =
      guard_methods(std::make_index_sequence<kLoginMethods.size()>());
#ifdef MARIADB_PACKAGE_VERSION
  mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, guarded.c_str());
#endif
  current_guard = this;
}

LoginGuard::~LoginGuard() { current_guard = nullptr; }

bool LoginGuard::admits(MYSQL* handle, bool sends_password) {
  // Once both sides have it, a TLS handshake that fails ends the login.
  if (mode_ != TlsMode::disabled && (handle->server_capabilities & CLIENT_SSL) != 0) return true;
  if (mode_ >= TlsMode::required) {
    refused_ = Refused::no_tls;
  } else if (sends_password && !local_) {
    refused_ = Refused::clear_password;
  }
  give_up_tls(handle);
  return refused_ == Refused::nothing;
}

void LoginGuard::throw_if_refused(Role role) const {
  if (refused_ == Refused::no_tls) throw lacks_tls(role);
  if (refused_ == Refused::clear_password) {
    throw Error(ErrorCode::access_denied,
                name_of(role) + ": the server asks for the password in clear, without TLS",
                "Turn TLS on at the server and in " + name_of(role) +
                    ".uri (ssl-mode), or connect through a socket. The password was not sent.");
  }
}

void LoginGuard::check_connected(MYSQL* handle, Role role) const {
  if (mode_ >= TlsMode::required && mysql_get_ssl_cipher(handle) == nullptr) throw lacks_tls(role);
}

}  // namespace rowlift::mysql
