#pragma once

#include "harness/session.h"

namespace rowlift::test {

// Sets a global variable of a MySQL server while it lives. On PostgreSQL it does nothing.
class GlobalSetting {
 public:
  GlobalSetting(const Session& on, const std::string& name, const std::string& value)
      : name_(name) {
    if (on.is_postgres()) return;
    admin_.emplace(on.server(), "mysql");
    admin_->run("SET @before = @@GLOBAL." + name + "; SET GLOBAL " + name + " = " + value);
  }
  ~GlobalSetting() {
    if (admin_) admin_->run("SET GLOBAL " + name_ + " = @before");
  }

 private:
  std::string name_;
  std::optional<Session> admin_;
};

}  // namespace rowlift::test
