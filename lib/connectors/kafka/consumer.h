#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kafka/decoder.h"
#include "connectors/kafka/library.h"

namespace rowlift::kafka {

// An offset in one partition.
struct Place {
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;
};

// A message, or the news that a partition has no more for now.
class Fetched {
 public:
  explicit Fetched(rd_kafka_message_t* message = nullptr) : message_(message) {}
  explicit operator bool() const { return message_ != nullptr; }

  bool is_end() const { return message_->err != RD_KAFKA_RESP_ERR_NO_ERROR; }
  const void* topic_id() const { return message_->rkt; }  // As Consumer::topic_id().
  int32_t partition() const { return message_->partition; }
  int64_t offset() const { return message_->offset; }  // At an end, that of the next message.
  MessagePart key() const { return part(message_->key, message_->key_len); }
  MessagePart value() const { return part(message_->payload, message_->len); }
  size_t size() const { return message_->key_len + message_->len; }
  int64_t timestamp_millis() const;  // Negative if it has none.
  std::vector<std::pair<std::string_view, MessagePart>> headers() const;

 private:
  struct Destroy {
    void operator()(rd_kafka_message_t* message) const { rdkafka().message_destroy(message); }
  };

  static MessagePart part(const void* bytes, size_t size) {
    if (bytes == nullptr) return {};
    return std::string_view(static_cast<const char*>(bytes), size);
  }

  std::unique_ptr<rd_kafka_message_t, Destroy> message_;
};

// A connection to a cluster, which reads committed messages of the partitions that it is told to.
// It joins no group. For one thread at a time; what it fetched must not outlive it.
class Consumer {
 public:
  enum class Edge { oldest, newest };  // The newest offset is past every finished transaction.

  explicit Consumer(const ChangeSourceOptions& options);
  ~Consumer();
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  std::string cluster();
  // Throws table_not_found or permission_denied.
  std::map<std::string, int32_t> count_partitions(const Names& topics);
  // Replaces the offset of each place.
  std::vector<Place> find_edges(std::vector<Place> places, Edge edge);

  // A partition is started once, and may be stopped once.
  void start(const std::vector<Place>& places);
  void stop(const Place& place);
  const void* topic_id(const std::string& topic) { return handle_of(topic); }
  Fetched fetch(std::chrono::milliseconds patience);

  // Tells the consumer group, whose offsets are only for those who watch its lag.
  void publish(const std::vector<Place>& places);
  Names take_warnings() { return std::exchange(warnings_, {}); }

 private:
  using Request = std::function<rd_kafka_resp_err_t(int timeout_ms)>;
  struct Trouble {
    bool login_refused = false;
    bool all_down = false;
    std::string reason;
  };

  static void note_error(rd_kafka_t* client, int code, const char* reason, void* self);
  rd_kafka_topic_t* handle_of(const std::string& topic);
  void ask(const Request& request);
  [[noreturn]] void give_up(rd_kafka_resp_err_t code) const;
  void judge(const rd_kafka_message_t& failure);
  void wake_fetchers();

  const RdKafka& api_ = rdkafka();
  const ChangeSourceOptions& options_;
  rd_kafka_t* client_ = nullptr;
  std::map<std::string, rd_kafka_topic_t*> topics_;
  std::vector<Place> started_;
  Names warnings_;

  bool has_connected_ = false;
  Trouble trouble_;  // Since the last request began.
  size_t messages_since_wake_ = 0;
  size_t bytes_since_wake_ = 0;
};

}  // namespace rowlift::kafka
