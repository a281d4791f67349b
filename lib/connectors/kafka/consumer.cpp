#include "connectors/kafka/consumer.h"

#include <algorithm>
#include <array>
#include <span>
#include <thread>

#include "connectors/kafka/settings.h"
#include "core/error.h"

namespace rowlift::kafka {
namespace {

using namespace std::chrono_literals;

// A request is repeated with ever more time, so that a signal or a refusal is noticed early.
constexpr std::chrono::milliseconds kFirstTimeout = 400ms;
constexpr std::chrono::milliseconds kLongestTimeout = 4s;
constexpr auto kRequestPatience = 20s;
// A host name may have several addresses, and the first may be the wrong one.
constexpr auto kAllDownPatience = 2s;
// Earlier versions send SCRAM's nonce twice.
constexpr int kFirstSoundScram = 0x02060100;

class PlaceList {
 public:
  explicit PlaceList(const std::vector<Place>& places)
      : list_(rdkafka().topic_partition_list_new(static_cast<int>(places.size()))) {
    for (const Place& place : places) {
      rdkafka().topic_partition_list_add(list_, place.topic.c_str(), place.partition)->offset =
          place.offset;
    }
  }
  ~PlaceList() { rdkafka().topic_partition_list_destroy(list_); }
  PlaceList(const PlaceList&) = delete;
  PlaceList& operator=(const PlaceList&) = delete;

  rd_kafka_topic_partition_list_t* get() const { return list_; }

 private:
  rd_kafka_topic_partition_list_t* list_;
};

void require_assigned(rd_kafka_error_t* error) {
  if (error == nullptr) return;
  const std::string reason = rdkafka().error_string(error);
  rdkafka().error_destroy(error);
  throw Error(ErrorCode::connection_lost,
              "source: Kafka's partitions cannot be assigned: " + reason,
              "Run the pipeline again.");
}

[[noreturn]] void refuse_topic(const std::string& topic, rd_kafka_resp_err_t code) {
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    throw Error(ErrorCode::permission_denied, "the pipeline may not read the topic " + topic,
                "Allow its user Read and Describe on the topic.");
  }
  throw Error(ErrorCode::table_not_found, "the topic " + topic + " does not exist",
              "Check tables[].source. A pipeline creates no topic.");
}

}  // namespace

int64_t Fetched::timestamp_millis() const {
  return rdkafka().message_timestamp(message_.get(), nullptr);
}

std::vector<std::pair<std::string_view, MessagePart>> Fetched::headers() const {
  std::vector<std::pair<std::string_view, MessagePart>> all;
  rd_kafka_headers_t* headers = nullptr;
  if (rdkafka().message_headers(message_.get(), &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return all;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rdkafka().header_get_all(headers, all.size(), &name, &value, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    all.emplace_back(name, part(value, size));
  }
  return all;
}

Consumer::Consumer(const ChangeSourceOptions& options) : options_(options) {
  std::array<char, 512> fault{};
  rd_kafka_conf_t* conf = api_.conf_new();
  const auto set = [&](const std::pair<std::string, std::string>& setting) {
    return api_.conf_set(conf, setting.first.c_str(), setting.second.c_str(), fault.data(),
                         fault.size()) == RD_KAFKA_CONF_OK;
  };
  api_.conf_set_opaque(conf, this);
  api_.conf_set_error_cb(conf, note_error);
  api_.conf_set_log_cb(conf, nullptr);
  if (std::ranges::all_of(client_settings(options), set)) {
    client_ = api_.create(RD_KAFKA_CONSUMER, conf, fault.data(), fault.size());
  }
  if (client_ != nullptr) return;
  api_.conf_destroy(conf);
  throw Error(ErrorCode::invalid_file,
              "librdkafka refuses its settings: " + std::string(fault.data()),
              "Check source.kafka. Certificates and keys are PEM files, without a passphrase.");
}

Consumer::~Consumer() {
  for (const auto& [name, topic] : topics_) api_.topic_destroy(topic);
  api_.destroy(client_);
}

void Consumer::note_error(rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
  Consumer& consumer = *static_cast<Consumer*>(self);
  const auto error = static_cast<rd_kafka_resp_err_t>(code);
  Trouble& trouble = consumer.trouble_;
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    trouble.all_down = true;
  } else if (!trouble.login_refused) {
    trouble.login_refused = error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
    trouble.reason = reason;
  }
}

rd_kafka_topic_t* Consumer::handle_of(const std::string& topic) {
  if (const auto found = topics_.find(topic); found != topics_.end()) return found->second;
  rd_kafka_topic_t* handle = api_.topic_new(client_, topic.c_str(), nullptr);
  if (handle == nullptr) refuse_topic(topic, RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC);
  return topics_[topic] = handle;
}

void Consumer::ask(const Request& request) {
  const auto started = std::chrono::steady_clock::now();
  api_.poll(client_, 0);
  if (has_connected_) trouble_ = {};
  for (auto timeout = kFirstTimeout;; timeout = std::min(2 * timeout, kLongestTimeout)) {
    options_.connect.cancellation->throw_if_requested();
    const rd_kafka_resp_err_t code = request(static_cast<int>(timeout.count()));
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    api_.poll(client_, 0);
    const auto waited = std::chrono::steady_clock::now() - started;
    if (trouble_.login_refused || waited > kRequestPatience ||
        (trouble_.all_down && waited > kAllDownPatience)) {
      give_up(code);
    }
    std::this_thread::sleep_for(timeout / 8);
  }
  has_connected_ = true;
}

void Consumer::give_up(rd_kafka_resp_err_t code) const {
  const std::string where = "Kafka at " + brokers_of(options_.connect.endpoint);
  const std::string reason = trouble_.reason.empty() ? api_.err2str(code) : trouble_.reason;
  if (trouble_.login_refused) {
    std::string hint = "Check source.kafka.sasl, and that this port takes its mechanism.";
    const std::optional<BrokerSasl>& sasl = broker_of(options_).sasl;
    if (sasl && sasl->mechanism != "PLAIN" && api_.version() < kFirstSoundScram) {
      hint += " From Kafka 4 on, SCRAM needs librdkafka 2.6.1 or later, and this is " +
              std::string(api_.version_str()) + ".";
    }
    throw Error(ErrorCode::access_denied, "source: " + where + " refused the login: " + reason,
                hint);
  }
  if (has_connected_) {
    throw Error(ErrorCode::connection_lost, "source: " + where + " does not answer: " + reason,
                "Check that the brokers are running, and that the addresses which they advertise "
                "can be reached from here.");
  }
  throw Error(ErrorCode::connection_failed, "source: cannot connect to " + where + ": " + reason,
              "Check source.uri, and that source.kafka.tls and source.kafka.sasl suit that port.");
}

std::string Consumer::cluster() {
  count_partitions({});
  char* id = api_.clusterid(client_, static_cast<int>(kLongestTimeout.count()));
  std::string name = id != nullptr ? id : "";
  api_.mem_free(client_, id);
  return name;
}

std::map<std::string, int32_t> Consumer::count_partitions(const Names& topics) {
  for (const std::string& topic : topics) handle_of(topic);
  std::map<std::string, int32_t> counts;
  ask([&](int timeout_ms) {
    const rd_kafka_metadata_t* found = nullptr;
    // Of every topic that has a handle.
    rd_kafka_resp_err_t code = api_.metadata(client_, 0, nullptr, &found, timeout_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    const std::unique_ptr<const rd_kafka_metadata_t, decltype(api_.metadata_destroy)> metadata(
        found, api_.metadata_destroy);
    for (const auto& topic : std::span(found->topics, static_cast<size_t>(found->topic_cnt))) {
      if (!contains(topics, topic.topic)) continue;
      if (topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
          topic.err == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION ||
          topic.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
        refuse_topic(topic.topic, topic.err);
      }
      if (topic.err != RD_KAFKA_RESP_ERR_NO_ERROR) code = topic.err;
      counts[topic.topic] = topic.partition_cnt;
    }
    return code;
  });
  return counts;
}

std::vector<Place> Consumer::find_edges(std::vector<Place> places, Edge edge) {
  if (places.empty()) return places;
  for (Place& place : places) {
    place.offset = edge == Edge::oldest ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
  }
  std::map<std::pair<std::string, int32_t>, int64_t> edges;
  ask([&](int timeout_ms) {
    const PlaceList list(places);
    rd_kafka_resp_err_t code = api_.offsets_for_times(client_, list.get(), timeout_ms);
    for (const auto& found : std::span(list.get()->elems, places.size())) {
      if (found.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        refuse_topic(found.topic, found.err);
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR && found.offset < 0) {
        code = found.err != RD_KAFKA_RESP_ERR_NO_ERROR ? found.err
                                                       : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
      }
      edges[{found.topic, found.partition}] = found.offset;
    }
    return code;
  });
  for (Place& place : places) place.offset = edges.at({place.topic, place.partition});
  return places;
}

void Consumer::start(const std::vector<Place>& places) {
  if (places.empty()) return;
  require_assigned(api_.incremental_assign(client_, PlaceList(places).get()));
  started_.insert(started_.end(), places.begin(), places.end());
}

void Consumer::stop(const Place& place) {
  const auto is_it = [&](const Place& other) {
    return other.partition == place.partition && other.topic == place.topic;
  };
  if (std::erase_if(started_, is_it) == 0) return;
  require_assigned(api_.incremental_unassign(client_, PlaceList({place}).get()));
}

Fetched Consumer::fetch(std::chrono::milliseconds patience) {
  rd_kafka_message_t* message = api_.consumer_poll(client_, 0);
  if (message == nullptr && patience > 0ms) {
    wake_fetchers();
    message = api_.consumer_poll(client_, static_cast<int>(patience.count()));
  }
  Fetched fetched(message);
  if (message == nullptr || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return fetched;
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    judge(*message);
    return Fetched();
  }
  ++messages_since_wake_;
  bytes_since_wake_ += message->len;
  return fetched;
}

// In early versions, a broker's thread that found the queue full sleeps for a second, unless it has
// a request to send.
void Consumer::wake_fetchers() {
  if (messages_since_wake_ < kQueuedMessages && bytes_since_wake_ < kQueuedBytes * 9 / 10) return;
  messages_since_wake_ = bytes_since_wake_ = 0;
  for (Place& place : started_) place.offset = RD_KAFKA_OFFSET_BEGINNING;
  if (started_.empty() || has_queue_backoff()) return;
  api_.offsets_for_times(client_, PlaceList(started_).get(),
                         static_cast<int>(kFirstTimeout.count()));
}

// After some failures librdkafka goes on past the messages that it could not read, so none passes.
void Consumer::judge(const rd_kafka_message_t& failure) {
  const std::string topic = failure.rkt != nullptr ? api_.topic_name(failure.rkt) : "";
  const std::string message =
      "source: Kafka cannot be read" +
      (topic.empty() ? ""
                     : " in topic " + topic + ", partition " + std::to_string(failure.partition)) +
      ": " + api_.message_errstr(&failure);
  switch (failure.err) {
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      warnings_ = {"the pipeline may not use the consumer group " + broker_of(options_).group +
                   ", so that shows no lag; allow its user Read on it, or set source.groupId"};
      return;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED: refuse_topic(topic, failure.err);
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      throw Error(ErrorCode::query_failed, message, "Check the partition with another client.");
    default:
      // Connecting anew finds out whether the topic or the offset is gone for good.
      throw Error(ErrorCode::connection_lost, message, "Run the pipeline again.");
  }
}

void Consumer::publish(const std::vector<Place>& places) {
  if (!places.empty()) api_.commit(client_, PlaceList(places).get(), 1);
}

}  // namespace rowlift::kafka
