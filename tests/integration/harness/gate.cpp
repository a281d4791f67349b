#include "harness/gate.h"

#include <stdexcept>

namespace rowlift::test {

// The lock belongs to the database's own connection, which therefore passes freely.
Gate::Gate(Database& database) : database_(database) {
  const std::string name = "'" + database.name() + "'";
  database.run(
      "CREATE FUNCTION pass_gate() RETURNS int " +
      database.pick("LANGUAGE sql AS 'SELECT 1 FROM pg_advisory_xact_lock_shared(7)'",
                    "NO SQL RETURN GET_LOCK(" + name + ", 120) * RELEASE_LOCK(" + name + ")"));
  close();
}

Gate::Gate(Database& database, const std::string& condition) : Gate(database) {
  database.on_insert(condition, database.pick("PERFORM pass_gate()", "SET @passed = pass_gate()"));
}

std::string Gate::waiter() {
  return database_.run(
      database_.pick("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND "
                     "wait_event = 'advisory'",
                     "SELECT id FROM information_schema.processlist WHERE db = database() AND "
                     "state = 'User lock'"));
}

void Gate::wait_for(Call& run) {
  wait_until("a run to reach the gate", [&] { return run.has_ended() || !waiter().empty(); });
  if (run.has_ended()) {
    throw std::runtime_error("the run ended before the gate: " + run.finish().printed());
  }
}

void Gate::disconnect_waiter() {
  const std::string id = waiter();
  database_.run(database_.pick("SELECT pg_terminate_backend(" + id + ")", "KILL " + id));
}

void Gate::open() {
  database_.run(database_.pick("SELECT pg_advisory_unlock(7)", "DO RELEASE_LOCK(database())"));
}

void Gate::close() {
  database_.run(database_.pick("SELECT pg_advisory_lock(7)", "DO GET_LOCK(database(), 120)"));
}

}  // namespace rowlift::test
