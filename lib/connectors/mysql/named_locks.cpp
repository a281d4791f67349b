#include "connectors/mysql/named_locks.h"

#include "core/text.h"

namespace rowlift::mysql {
namespace {

constexpr int kSlots = 64;  // How many runs can share a table.

// Names are short and of one letter case, as MySQL needs.
std::string lock_name(const TableName& table, const std::string& part) {
  return "'rowlift:" + std::to_string(stable_hash(table.schema + "\n" + table.name + "\n" + part)) +
         "'";
}

std::string get(const std::string& name, int seconds) {
  return "GET_LOCK(" + name + ", " + std::to_string(seconds) + ")";
}

}  // namespace

bool lock_task(Connection& connection, const Identity& identity, int seconds) {
  return connection.number("SELECT " +
                           get(lock_name(identity.table, "task " + identity.task), seconds)) == 1;
}

// GET_LOCK has no shared mode. A run that shares passes the gate and holds one slot; a run that
// does not keeps the gate, and waits for every slot.
bool lock_table(Connection& connection, const TableName& table, bool shared) {
  const int seconds = connection.options().lock_timeout_seconds;
  const std::string gate = lock_name(table, "gate");
  Names slots;
  for (int slot = 0; slot < kSlots; ++slot)
    slots.push_back(lock_name(table, "slot " + std::to_string(slot)));
  const std::string outcome =
      shared ? join(slots, " ",
                    [&](const auto& slot) {
                      return "WHEN " + get(slot, 0) + " THEN RELEASE_LOCK(" + gate + ")";
                    }) +
                   " WHEN " + get(slots[0], seconds) + " THEN RELEASE_LOCK(" + gate + ") ELSE 0"
             : join(slots, " ", [&](const auto& slot) {
                 return "WHEN COALESCE(" + get(slot, seconds) + ", 0) = 0 THEN 0";
               }) + " ELSE 1";
  return connection.number("SELECT CASE WHEN COALESCE(" + get(gate, seconds) + ", 0) = 0 THEN 0 " +
                           outcome + " END") == 1;
}

}  // namespace rowlift::mysql
