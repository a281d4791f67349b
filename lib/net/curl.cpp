#include "net/curl.h"

#include "core/shared_library.h"

namespace rowlift::http {
namespace {

Curl load() {
  const SharedLibrary library("libcurl.so.4", "libcurl",
                              "Install libcurl 7.68 or later; on Debian, the package libcurl4.");
  decltype(&curl_global_init) global_init = nullptr;
  library.find("curl_global_init", global_init);
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) library.refuse("it failed to start");

  Curl loaded{};
  library.find("curl_easy_init", loaded.easy_init);
  library.find("curl_easy_cleanup", loaded.easy_cleanup);
  library.find("curl_easy_setopt", loaded.easy_setopt);
  library.find("curl_easy_getinfo", loaded.easy_getinfo);
  library.find("curl_easy_strerror", loaded.easy_strerror);
  library.find("curl_slist_append", loaded.slist_append);
  library.find("curl_slist_free_all", loaded.slist_free_all);
  library.find("curl_multi_init", loaded.multi_init);
  library.find("curl_multi_cleanup", loaded.multi_cleanup);
  library.find("curl_multi_add_handle", loaded.multi_add_handle);
  library.find("curl_multi_remove_handle", loaded.multi_remove_handle);
  library.find("curl_multi_perform", loaded.multi_perform);
  library.find("curl_multi_poll", loaded.multi_poll);
  library.find("curl_multi_wakeup", loaded.multi_wakeup);
  library.find("curl_multi_info_read", loaded.multi_info_read);
  return loaded;
}

}  // namespace

const Curl& curl() {
  static const Curl loaded = load();
  return loaded;
}

}  // namespace rowlift::http
