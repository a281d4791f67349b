#include "core/shared_library.h"

#include <dlfcn.h>

#include "core/error.h"

namespace rowlift {

SharedLibrary::SharedLibrary(const std::string& file, std::string name, std::string hint)
    : name_(std::move(name)),
      hint_(std::move(hint)),
      handle_(dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) refuse(dlerror());
}

void SharedLibrary::refuse(const std::string& cause) const {
  throw Error(ErrorCode::io_error, "cannot load " + name_ + ": " + cause, hint_);
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) refuse(dlerror());
  return address;
}

}  // namespace rowlift
