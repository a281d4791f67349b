#include "kafka/broker.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

namespace rowlift::test {
namespace {

constexpr int kBrokerPatienceMs = 60'000;

std::string broker_setting(const std::string& suffix) {
  const std::string name = "ROWLIFT_TEST_KAFKA" + (suffix.empty() ? "" : "_" + suffix);
  const char* value = std::getenv(name.c_str());
  if (value != nullptr) return value;
  throw std::runtime_error(name + " is not set; use scripts/test, or see scripts/servers");
}

void require_ok(rd_kafka_resp_err_t code) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(code));
}

void require_ok(rd_kafka_error_t* error) {
  if (error != nullptr) throw std::runtime_error(rd_kafka_error_string(error));
}

void require_delivered(rd_kafka_t* /*client*/, const rd_kafka_message_t* message,
                       void* /*unused*/) {
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  std::cerr << "a message was not delivered: " << rd_kafka_err2str(message->err) << "\n";
}

rd_kafka_t* new_client(rd_kafka_type_t type, std::map<std::string, std::string> settings) {
  std::array<char, 512> fault{};
  settings.insert({{"bootstrap.servers", broker_address()},
                   {"log_level", "2"},
                   {"socket.nagle.disable", "true"}});
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  if (type == RD_KAFKA_PRODUCER) {
    settings.insert({{"enable.idempotence", "true"},
                     {"retry.backoff.ms", "10"},
                     {"allow.auto.create.topics", "false"}});
    rd_kafka_conf_set_dr_msg_cb(conf, require_delivered);
  }
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), fault.data(), fault.size()) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error(fault.data());
    }
  }
  rd_kafka_t* client = rd_kafka_new(type, conf, fault.data(), fault.size());
  if (client == nullptr) throw std::runtime_error(fault.data());
  return client;
}

const char* bytes_of(const MaybeText& text) { return text ? text->data() : nullptr; }
size_t size_of(const MaybeText& text) { return text ? text->size() : 0; }

}  // namespace

std::string broker_address(const std::string& listener) {
  const std::string setting = broker_setting(listener);
  return "127.0.0.1:" + setting.substr(setting.rfind(':') + 1);
}

std::string broker_password() { return split(split(broker_setting(""), "@").at(0), ":").at(2); }

std::string broker_certificate(const std::string& name) {
  return broker_setting("CERTIFICATES") + "/" + name;
}

std::string later_librdkafka() { return broker_setting("CLIENT"); }

Producer::Producer(const std::map<std::string, std::string>& settings)
    : client_(new_client(RD_KAFKA_PRODUCER, settings), rd_kafka_destroy) {
  if (settings.contains("transactional.id"))
    require_ok(rd_kafka_init_transactions(client(), kBrokerPatienceMs));
}

void Producer::begin() { require_ok(rd_kafka_begin_transaction(client())); }

void Producer::send(const std::string& topic, const Record& record) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(0);
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers, name.c_str(), -1, bytes_of(value),
                        static_cast<ssize_t>(size_of(value)));
  }
  if (rd_kafka_outq_len(client()) > 20'000) flush();
  require_ok(rd_kafka_producev(
      client(), RD_KAFKA_V_TOPIC(topic.c_str()), RD_KAFKA_V_PARTITION(record.partition),
      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_VALUE(const_cast<char*>(bytes_of(record.value)), size_of(record.value)),
      RD_KAFKA_V_KEY(bytes_of(record.key), size_of(record.key)),
      RD_KAFKA_V_TIMESTAMP(record.timestamp), RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END));
}

void Producer::flush() { require_ok(rd_kafka_flush(client(), kBrokerPatienceMs)); }

void Producer::end(bool commits) {
  flush();  // So that what is aborted is in the log too.
  require_ok(commits ? rd_kafka_commit_transaction(client(), kBrokerPatienceMs)
                     : rd_kafka_abort_transaction(client(), kBrokerPatienceMs));
}

Topic::Topic(int partitions) : partitions_(partitions) { create(); }

Topic::~Topic() {
  try {
    drop();
  } catch (const std::exception& error) {
    std::cerr << "could not clean up: " << error.what() << "\n";
  }
}

template <typename Request>
void Topic::administer(Request request) {
  if (!producer_) producer_.emplace();
  rd_kafka_queue_t* queue = rd_kafka_queue_new(producer_->client());
  request(producer_->client(), queue);
  rd_kafka_event_t* result = rd_kafka_queue_poll(queue, -1);
  const rd_kafka_resp_err_t code = rd_kafka_event_error(result);
  rd_kafka_event_destroy(result);
  rd_kafka_queue_destroy(queue);
  require_ok(code);
}

void Topic::create() {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* topic = rd_kafka_NewTopic_new(name_.c_str(), partitions_, 1, nullptr, 0);
    rd_kafka_NewTopic_set_config(topic, "retention.ms",
                                 "-1");  // Some messages are stamped long ago.
    rd_kafka_CreateTopics(client, &topic, 1, nullptr, queue);
    rd_kafka_NewTopic_destroy(topic);
  });
  await_leaders();
}

void Topic::drop() {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_DeleteTopic_t* topic = rd_kafka_DeleteTopic_new(name_.c_str());
    rd_kafka_DeleteTopics(client, &topic, 1, nullptr, queue);
    rd_kafka_DeleteTopic_destroy(topic);
  });
}

// By a new client each time, since one remembers what it did not find.
void Topic::await_leaders() {
  wait_until("the topic's partitions", [&] {
    producer_.emplace();
    int64_t oldest = 0;
    int64_t newest = 0;
    const rd_kafka_metadata_t* found = nullptr;
    rd_kafka_topic_t* topic = rd_kafka_topic_new(producer_->client(), name_.c_str(), nullptr);
    require_ok(rd_kafka_metadata(producer_->client(), 0, topic, &found, kBrokerPatienceMs));
    bool ready = found->topics[0].partition_cnt == partitions_;
    rd_kafka_metadata_destroy(found);
    for (int at = 0; ready && at < partitions_; ++at) {
      ready =
          rd_kafka_query_watermark_offsets(producer_->client(), name_.c_str(), at, &oldest, &newest,
                                           kBrokerPatienceMs) == RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_topic_destroy(topic);
    return ready;
  });
}

void Topic::send(const std::vector<Record>& records) {
  for (const Record& record : records) producer_->send(name_, record);
  producer_->flush();
}

void Topic::grow_to(int partitions) {
  partitions_ = partitions;
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_NewPartitions_t* more =
        rd_kafka_NewPartitions_new(name_.c_str(), partitions, nullptr, 0);
    rd_kafka_CreatePartitions(client, &more, 1, nullptr, queue);
    rd_kafka_NewPartitions_destroy(more);
  });
  await_leaders();
}

void Topic::discard_below(int64_t offset) {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_topic_partition_list_t* list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, name_.c_str(), 0)->offset = offset;
    rd_kafka_DeleteRecords_t* records = rd_kafka_DeleteRecords_new(list);
    rd_kafka_DeleteRecords(client, &records, 1, nullptr, queue);
    rd_kafka_DeleteRecords_destroy(records);
    rd_kafka_topic_partition_list_destroy(list);
  });
}

void Topic::recreate() {
  drop();
  create();
}

int64_t Topic::offset_of_group(const std::string& group) {
  const std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> client(
      new_client(RD_KAFKA_CONSUMER, {{"group.id", group}}), rd_kafka_destroy);
  rd_kafka_topic_partition_list_t* list = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(list, name_.c_str(), 0);
  rd_kafka_committed(client.get(), list, kBrokerPatienceMs);
  const int64_t offset = list->elems[0].offset;
  rd_kafka_topic_partition_list_destroy(list);
  return offset;
}

SchemaServer::SchemaServer() {
  port_.listen();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pollfd pending{.fd = port_.descriptor(), .events = POLLIN};
      if (poll(&pending, 1, 20) > 0) serve(accept4(pending.fd, nullptr, nullptr, SOCK_CLOEXEC));
    }
  });
}

// Its path is /shop.
std::string SchemaServer::uri(const std::string& credentials) const {
  return port_.uri("http", credentials);
}

void SchemaServer::answer(const std::string& path, const std::string& body, int status) {
  const std::lock_guard lock(mutex_);
  replies_["/shop" + path] = {status, body};
}

void SchemaServer::add(int id, const std::string& schema) {
  answer("/schemas/ids/" + std::to_string(id), R"({"schema":)" + json_quote(schema) + "}");
}

void SchemaServer::serve(int link) {
  std::string request;
  std::array<char, 4096> bytes{};
  for (ssize_t size = 1; size > 0 && !contains(request, "\r\n\r\n");) {
    size = read(link, bytes.data(), bytes.size());
    if (size > 0) request.append(bytes.data(), static_cast<size_t>(size));
  }
  const std::lock_guard lock(mutex_);
  std::pair<int, std::string> reply = {401, "{}"};
  if (contains(request, "Authorization: Basic cmVhZGVyOnMzY3JldA==")) {
    const auto found = replies_.find(split(request, " ").at(1));
    reply =
        found != replies_.end() ? found->second : decltype(reply){404, R"({"error_code":40403})"};
  }
  const std::string text =
      "HTTP/1.1 " + std::to_string(reply.first) + " -\r\nConnection: close\r\n" +
      "Content-Length: " + std::to_string(reply.second.size()) + "\r\n\r\n" + reply.second;
  ::send(link, text.data(), text.size(), MSG_NOSIGNAL);
  close(link);
}

std::string TopicBox::topic_log(const std::string& more) const {
  return mirror(
      topic.name(), "log",
      "writeMode: append, onDelete: skip, metadata: [{from: op, as: op}, {from: phase, as: phase}, "
      "{from: position, as: pos}, {from: shard, as: part}, {from: sequence, as: place}]" +
          (more.empty() ? "" : ", " + more));
}

std::string TopicBox::file() const {
  const std::string path = PipelineBox::file();
  return write(path, replace_all(read(path), "source: {uri: '" + source.uri() + "'",
                                 "source: {kind: kafka, uri: '" + address + "'"));
}

}  // namespace rowlift::test
