#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/avro_reader.h"
#include "formats/json_reader.h"

namespace rowlift {

// Finds the Avro schema with this id, which then lasts. Throws Undecodable if there is none.
using SchemaLookup = std::function<const Schema&(uint32_t id)>;

// Takes the framing off the keys or the values of one topic: the Confluent header of Avro, or the
// Connect schema that may stand beside JSON.
class PayloadReader {
 public:
  PayloadReader(MessageFormat format, SchemaLookup lookup)
      : format_(format), lookup_(std::move(lookup)) {}

  // The result lasts until the next call, and may borrow from `bytes`. Throws Undecodable.
  const Datum& read(std::string_view bytes);

  // Changes whenever a payload's schema may differ from the one before.
  uint64_t schema_generation() const { return generation_; }

 private:
  const Datum& read_avro(std::string_view bytes);
  const Datum& read_connect(std::string_view bytes);
  const Datum* read_after_known_schema(std::string_view bytes);

  MessageFormat format_;
  SchemaLookup lookup_;
  JsonReader json_;
  AvroReader avro_;

  uint64_t generation_ = 0;
  const Schema* schema_ = nullptr;
  uint32_t avro_id_ = 0;
  SchemaSet connect_schemas_;
  std::string connect_prefix_;  // All of a message before its payload, which is most of it.
};

}  // namespace rowlift
