#pragma once

#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// Switches foreign keys off while it lives, on engines that can. They then neither refuse nor
// cascade, so the caller does the checking.
class ForeignKeyChecksOff {
 public:
  ForeignKeyChecksOff(Session& session, const Dialect& dialect)
      : session_(session), traits_(dialect.traits()) {
    if (!traits_.foreign_key_checks_off.empty()) session_.execute(traits_.foreign_key_checks_off);
  }
  ForeignKeyChecksOff(const ForeignKeyChecksOff&) = delete;
  ForeignKeyChecksOff& operator=(const ForeignKeyChecksOff&) = delete;

  ~ForeignKeyChecksOff() {
    try {
      if (!traits_.foreign_key_checks_on.empty()) session_.execute(traits_.foreign_key_checks_on);
    } catch (const Error&) {
      // Only a lost or cancelled connection fails here, and its next statement fails too.
    }
  }

 private:
  Session& session_;
  const Dialect::Traits& traits_;
};

}  // namespace rowlift::sql
