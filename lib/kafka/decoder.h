#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "kafka/cell.h"
#include "kafka/payload.h"
#include "kafka/shape.h"

namespace rowlift::kafka {

// A message's key or value, either of which may be absent.
using MessagePart = std::optional<std::string_view>;

// Makes one target's changes of one topic's messages.
class Decoder {
 public:
  Decoder(const TableRequest& request, const BrokerOptions& options, const SchemaLookup& lookup);

  // A new pointer when the shape has changed.
  const std::shared_ptr<const SourceTable>& table() const { return table_; }

  // Adds the message's changes, if any, to `out`. They have no marks, and `sent_at` for a time
  // unless the message has its own. Adds nothing if it throws Undecodable; nor if it returns false,
  // which says that the message has changed the shape and must come again in a new batch.
  bool decode(MessagePart key, MessagePart value, int64_t sent_at, TableChanges& out);

  Names rounded_columns() const;

 private:
  // The parts that every one of Debezium's events has.
  struct Envelope {
    Member op{"op"};
    Member after{"after"};
    Member source{"source"};
    Member micros{"ts_us"};  // These two are the source's.
    Member millis{"ts_ms"};
  };

  void lay_out();
  bool takes_new_fields(const Datum& payload);
  void decode_raw(MessagePart value, Change change, TableChanges& out);
  std::optional<int64_t> commit_time_of(const Datum& envelope);
  void decode_envelope(const Datum& envelope, MessagePart key, Change change, TableChanges& out);
  void decode_tombstone(MessagePart key, Change change, TableChanges& out);

  void read_row(const Datum* row);
  void check_row() const;
  bool read_old_key(const Datum* row);
  bool read_message_key(MessagePart key);
  void add_row(const Change& change, TableChanges& out) const;
  void add_old_key(const Change& change, TableChanges& out) const;

  const TableRequest request_;
  const BrokerOptions& options_;
  TopicShape shape_;
  std::shared_ptr<const SourceTable> table_;
  PayloadReader values_;
  PayloadReader keys_;
  Envelope envelope_;
  bool has_envelopes_;  // Of Avro, as the last value showed.
  uint64_t checked_generation_ = 0;

  std::vector<Cell> cells_;
  std::vector<size_t> required_;
  std::optional<size_t> whole_;  // The column of a whole raw message.
  std::vector<size_t> key_;      // Of a mirror: positions in `cells_`,
  std::vector<Cell> old_key_;    // and the values of a row that goes.
};

}  // namespace rowlift::kafka
