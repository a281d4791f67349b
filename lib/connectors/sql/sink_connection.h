#pragma once

#include <memory>
#include <string>

#include "connector/change_sink.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// The connection of a pipeline's database sink: what the two families do differently.
class SinkConnection {
 public:
  virtual ~SinkConnection() = default;

  virtual Session& session() = 0;
  virtual const Dialect& dialect() const = 0;
  // A second connection, for the checks that tasks make too.
  virtual std::unique_ptr<Destination> connect_destination() const = 0;

  // `id` lasts through a restart of the server, and is empty where there is no such thing.
  virtual TableInfo describe(const TableName& name) = 0;
  virtual std::string comment_of(const TableName& name) = 0;
  // As TargetDefinition's.
  virtual std::string stamp_of(const TableName& name) = 0;
  // Waits for a migration of the table to end, keeps another from starting until the transaction
  // ends, and returns the stamp. `column` is one that may be inserted into.
  virtual std::string hold_definition(const TableName& name, const std::string& column) = 0;
  // Holds it as long as the connection lasts. False if the wait runs out.
  virtual bool lock(const TableName& name) = 0;

  virtual void require_schema(const std::string& schema) = 0;
  virtual std::string create_statement(const TableInfo& table,
                                       const std::string& comment) const = 0;
  virtual bool alters_in_transaction() const = 0;

  // `table` is quoted. With `numbered`, each row ends with its ordinal.
  virtual std::unique_ptr<RowWriter> writer(const std::string& table,
                                            const std::vector<ColumnInfo>& columns,
                                            bool numbered) = 0;
  virtual std::string delete_joined(const Join& join, const std::string& where) const = 0;

  // begin() does nothing inside a transaction, and the other two nothing outside one.
  void begin() {
    if (!std::exchange(in_transaction_, true)) session().execute("BEGIN");
  }
  void commit() {
    if (std::exchange(in_transaction_, false)) session().execute("COMMIT");
  }
  void roll_back() {
    if (std::exchange(in_transaction_, false)) session().execute("ROLLBACK");
  }
  bool in_transaction() const { return in_transaction_; }

 private:
  bool in_transaction_ = false;
};

std::unique_ptr<ChangeSink> make_sink(std::unique_ptr<SinkConnection> connection);

}  // namespace rowlift::sql
