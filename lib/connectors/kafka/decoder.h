#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "connectors/kafka/cell.h"
#include "connectors/kafka/field_history.h"
#include "connectors/kafka/topic_schema.h"
#include "formats/payload.h"

namespace rowlift::kafka {

// A message's key or value, either of which may be absent.
using MessagePart = std::optional<std::string_view>;

// Makes one target's changes of one topic's messages.
class Decoder {
 public:
  Decoder(const TableRequest& request, const BrokerOptions& options, const SchemaLookup& lookup);

  // A new pointer when the schema has changed.
  const std::shared_ptr<const SourceTable>& table() const { return table_; }

  // Adds the message's changes, if any, to `out`. They have no change ids, and `sent_at` for a time
  // unless the message has its own. Adds nothing if it throws Undecodable; nor if it returns false,
  // which says that the message has changed the schema and must come again in a new batch.
  // `history` is that of the message's partition. Throws schema_drift if it shows a rename.
  bool decode(MessagePart key, MessagePart value, int64_t sent_at, FieldHistory& history,
              TableChanges& out);

  Names rounded_columns() const;

 private:
  // The parts that every one of Debezium's events has.
  struct Envelope {
    Member op{"op"};
    Member after{"after"};
    Member source{"source"};
    Member micros{"ts_us"};  // These two are the source's.
    Member millis{"ts_ms"};
    Member deleted{"__deleted"};  // Only of an event that was flattened into its row.
  };

  void lay_out();
  void refuse_rename(const Datum* row) const;
  bool takes_new_fields(const Datum& payload);
  void decode_raw(MessagePart value, Change change, TableChanges& out);
  std::optional<int64_t> commit_time_of(const Datum& envelope);
  void decode_envelope(const Datum& envelope, MessagePart key, Change change, TableChanges& out);
  void decode_record(const Datum& record, MessagePart key, Change change, TableChanges& out);
  void decode_delete(const Datum* row, MessagePart key, Change change, TableChanges& out);
  void decode_tombstone(MessagePart key, Change change, TableChanges& out);

  void read_row(const Datum* row);
  void check_row(bool may_be_update) const;
  bool read_old_key(const Datum* row);
  bool read_message_key(MessagePart key);
  void add_row(const Change& change, TableChanges& out) const;
  void add_old_key(const Change& change, TableChanges& out) const;

  const TableRequest request_;
  const BrokerOptions& options_;
  TopicSchema topic_schema_;
  std::shared_ptr<const SourceTable> table_;
  PayloadReader values_;
  PayloadReader keys_;
  Envelope envelope_;
  bool is_from_debezium_;            // Of Avro, as the last value showed.
  FieldHistory* history_ = nullptr;  // Of the message that is being decoded.
  uint64_t checked_generation_ = 0;

  std::vector<Cell> cells_;
  std::vector<size_t> required_;
  std::vector<size_t> left_out_;  // The cells whose fields hold Debezium's placeholder.
  std::optional<size_t> whole_;   // The column of a whole raw message.
  std::vector<size_t> key_;       // Of a mirror: positions in `cells_`,
  std::vector<Cell> old_key_;     // and the values of a row that goes.
};

}  // namespace rowlift::kafka
