#pragma once

#include <avro.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace rowlift::iceberg {

// Turns the values of one Avro schema into bytes and back, in the form that Formats describes.
// Throws std::runtime_error, or one of the JSON library's exceptions.
class AvroCodec {
 public:
  explicit AvroCodec(std::string_view schema);
  ~AvroCodec();
  AvroCodec(const AvroCodec&) = delete;
  AvroCodec& operator=(const AvroCodec&) = delete;

  void append(const nlohmann::json& value, std::string& out);
  // Takes one value off the front of `bytes`.
  nlohmann::json take(std::string_view& bytes);

 private:
  avro_value_t value_{};
};

}  // namespace rowlift::iceberg
