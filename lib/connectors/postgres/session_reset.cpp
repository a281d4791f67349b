#include "connectors/postgres/session_reset.h"

#include "connectors/postgres/connection.h"

namespace rowlift::postgres {

bool reset_session(PGconn* connection) {
  const auto succeeds = [&](const char* statement) {
    return PQresultStatus(Result(PQexec(connection, statement)).get()) == PGRES_COMMAND_OK;
  };
  const PGTransactionStatusType status = PQtransactionStatus(connection);
  if (status != PQTRANS_IDLE && (status != PQTRANS_INTRANS || !succeeds("ROLLBACK"))) return false;
  constexpr int kHasLoginTriggers = 170000;
  if (PQserverVersion(connection) >= kHasLoginTriggers) {
    // What such a trigger has set would be discarded, and not set again.
    const Result found(
        PQexec(connection, "SELECT 1 FROM pg_event_trigger WHERE evtevent = 'login'"));
    if (PQresultStatus(found.get()) != PGRES_TUPLES_OK || PQntuples(found.get()) > 0) return false;
  }
  return succeeds("DISCARD ALL");
}

}  // namespace rowlift::postgres
