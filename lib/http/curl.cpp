#include "http/curl.h"

#include <dlfcn.h>

#include <string>

#include "core/error.h"

namespace rowlift::http {
namespace {

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(ErrorCode::io_error, "Cannot load libcurl: " + cause,
              "Install libcurl 7.68 or later; on Debian, the package libcurl4.");
}

template <typename Function>
void find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) refuse(dlerror());
}

Curl load() {
  void* library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) refuse(dlerror());
  decltype(&curl_global_init) global_init = nullptr;
  find(library, "curl_global_init", global_init);
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) refuse("it failed to start");

  Curl loaded{};
  find(library, "curl_easy_init", loaded.easy_init);
  find(library, "curl_easy_cleanup", loaded.easy_cleanup);
  find(library, "curl_easy_setopt", loaded.easy_setopt);
  find(library, "curl_easy_getinfo", loaded.easy_getinfo);
  find(library, "curl_easy_strerror", loaded.easy_strerror);
  find(library, "curl_slist_append", loaded.slist_append);
  find(library, "curl_slist_free_all", loaded.slist_free_all);
  find(library, "curl_multi_init", loaded.multi_init);
  find(library, "curl_multi_cleanup", loaded.multi_cleanup);
  find(library, "curl_multi_add_handle", loaded.multi_add_handle);
  find(library, "curl_multi_remove_handle", loaded.multi_remove_handle);
  find(library, "curl_multi_perform", loaded.multi_perform);
  find(library, "curl_multi_poll", loaded.multi_poll);
  find(library, "curl_multi_wakeup", loaded.multi_wakeup);
  find(library, "curl_multi_info_read", loaded.multi_info_read);
  return loaded;
}

}  // namespace

const Curl& curl() {
  static const Curl loaded = load();
  return loaded;
}

}  // namespace rowlift::http
