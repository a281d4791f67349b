#include "avro_codec.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace rowlift::iceberg {
namespace {

using nlohmann::json;

void must(int result) {
  if (result != 0) throw std::runtime_error(avro_strerror());
}

size_t size_of(const avro_value_t& value) {
  size_t size = 0;
  must(avro_value_get_size(&value, &size));
  return size;
}

void fill(avro_value_t& value, const json& from) {
  avro_value_t part;
  const auto bytes = [&] {
    static uint8_t none = 0;  // The library refuses a null pointer, even to no bytes.
    return from.get_binary().empty() ? &none : const_cast<uint8_t*>(from.get_binary().data());
  };
  switch (avro_value_get_type(&value)) {
    case AVRO_NULL: return;
    case AVRO_BOOLEAN: return must(avro_value_set_boolean(&value, from.get<bool>() ? 1 : 0));
    case AVRO_INT32: return must(avro_value_set_int(&value, from.get<int32_t>()));
    case AVRO_INT64: return must(avro_value_set_long(&value, from.get<int64_t>()));
    case AVRO_BYTES: return must(avro_value_set_bytes(&value, bytes(), from.get_binary().size()));
    case AVRO_FIXED: return must(avro_value_set_fixed(&value, bytes(), from.get_binary().size()));
    case AVRO_STRING: {
      const auto& text = from.get_ref<const std::string&>();
      return must(avro_value_set_string_len(&value, text.c_str(), text.size() + 1));
    }
    case AVRO_UNION:  // Iceberg's are all of null and one other type.
      must(avro_value_set_branch(&value, from.is_null() ? 0 : 1, &part));
      return fill(part, from);
    case AVRO_ARRAY:
      for (const json& item : from) {
        must(avro_value_append(&value, &part, nullptr));
        fill(part, item);
      }
      return;
    case AVRO_MAP:
      for (const auto& [key, item] : from.items()) {
        must(avro_value_add(&value, key.c_str(), &part, nullptr, nullptr));
        fill(part, item);
      }
      return;
    case AVRO_RECORD:
      for (size_t at = 0; at < size_of(value); ++at) {
        static const json absent;
        const char* name = nullptr;
        must(avro_value_get_by_index(&value, at, &part, &name));
        fill(part, from.contains(name) ? from.at(name) : absent);
      }
      return;
    default: throw std::runtime_error("it has a type that no manifest has");
  }
}

json json_of(const avro_value_t& value) {
  avro_value_t part;
  size_t size = 0;
  const avro_type_t type = avro_value_get_type(&value);
  switch (type) {
    case AVRO_NULL: return nullptr;
    case AVRO_BOOLEAN: {
      int truth = 0;
      must(avro_value_get_boolean(&value, &truth));
      return truth != 0;
    }
    case AVRO_INT32: {
      int32_t number = 0;
      must(avro_value_get_int(&value, &number));
      return number;
    }
    case AVRO_INT64: {
      int64_t number = 0;
      must(avro_value_get_long(&value, &number));
      return number;
    }
    case AVRO_BYTES:
    case AVRO_FIXED: {
      const void* start = nullptr;
      must(type == AVRO_BYTES ? avro_value_get_bytes(&value, &start, &size)
                              : avro_value_get_fixed(&value, &start, &size));
      const auto* bytes = static_cast<const uint8_t*>(start);
      return json::binary(std::vector<uint8_t>(bytes, bytes + size));
    }
    case AVRO_STRING: {
      const char* text = nullptr;
      must(avro_value_get_string(&value, &text, &size));
      return std::string(text, size - 1);
    }
    case AVRO_UNION: must(avro_value_get_current_branch(&value, &part)); return json_of(part);
    case AVRO_ARRAY:
    case AVRO_MAP:
    case AVRO_RECORD: {
      json parts = type == AVRO_ARRAY ? json::array() : json::object();
      for (size_t at = 0; at < size_of(value); ++at) {
        const char* name = nullptr;
        must(avro_value_get_by_index(&value, at, &part, &name));
        (type == AVRO_ARRAY ? parts[at] : parts[name]) = json_of(part);
      }
      return parts;
    }
    default: throw std::runtime_error("it has a type that no manifest has");
  }
}

}  // namespace

AvroCodec::AvroCodec(std::string_view schema) {
  avro_schema_t parsed = nullptr;
  must(avro_schema_from_json_length(schema.data(), schema.size(), &parsed));
  avro_value_iface_t* generic = avro_generic_class_from_schema(parsed);
  avro_schema_decref(parsed);
  must(generic == nullptr ? EINVAL : 0);
  const int result = avro_generic_value_new(generic, &value_);
  avro_value_iface_decref(generic);
  must(result);
}

AvroCodec::~AvroCodec() { avro_value_decref(&value_); }

void AvroCodec::append(const json& value, std::string& out) {
  must(avro_value_reset(&value_));
  fill(value_, value);
  size_t size = 0;
  must(avro_value_sizeof(&value_, &size));
  out.resize(out.size() + size);
  avro_writer_t writer =
      avro_writer_memory(out.data() + out.size() - size, static_cast<int64_t>(size));
  const int result = avro_value_write(writer, &value_);
  avro_writer_free(writer);
  must(result);
}

json AvroCodec::take(std::string_view& bytes) {
  avro_reader_t reader = avro_reader_memory(bytes.data(), std::ssize(bytes));
  const int result = avro_value_read(reader, &value_);
  // The library does not say how far it has read, but skips only bytes that are there.
  size_t unread = 0;
  for (size_t step = std::bit_floor(bytes.size()); step > 0; step /= 2) {
    if (avro_skip(reader, static_cast<int64_t>(step)) == 0) unread += step;
  }
  avro_reader_free(reader);
  if (result != 0) throw std::runtime_error("it is cut short, or does not match its schema");
  bytes.remove_prefix(bytes.size() - unread);
  return json_of(value_);
}

}  // namespace rowlift::iceberg
