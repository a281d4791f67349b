#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "harness/local_port.h"
#include "harness/pipeline.h"

namespace rowlift::test {

// `listener` is "", "TLS", "SASL" or "SASL_TLS". These throw when no broker was started.
std::string broker_address(const std::string& listener = "");
std::string broker_password();  // Of the user `admin`.
std::string broker_certificate(const std::string& name);
std::string later_librdkafka();  // The folder of one whose SCRAM suits the broker.

using MaybeText = std::optional<std::string>;

struct Record {
  MaybeText value;
  MaybeText key;
  int partition = 0;
  int64_t timestamp = 0;  // Zero for now.
  std::vector<std::pair<std::string, MaybeText>> headers;
};

class Producer {
 public:
  explicit Producer(const std::map<std::string, std::string>& settings = {});
  // One whose messages go in transactions.
  static Producer transactional() {
    return Producer({{"transactional.id", unique_name("writer")}, {"linger.ms", "1"}});
  }

  void begin();
  void send(const std::string& topic, const Record& record);
  void flush();
  void end(bool commits);
  rd_kafka_t* client() const { return client_.get(); }

 private:
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> client_;
};

// A topic of one test's own. It is deleted with this object.
class Topic {
 public:
  explicit Topic(int partitions = 1);
  ~Topic();
  Topic(const Topic&) = delete;
  Topic& operator=(const Topic&) = delete;

  const std::string& name() const { return name_; }
  // Returns once the broker has them.
  void send(const std::vector<Record>& records);
  void grow_to(int partitions);
  void discard_below(int64_t offset);  // In partition 0.
  void recreate();
  // Of partition 0; negative if the group has none.
  int64_t offset_of_group(const std::string& group);

 private:
  void create();
  void drop();
  void await_leaders();
  template <typename Request>
  void administer(Request request);

  std::string name_ = unique_name("shop.items-v1");
  int partitions_;
  std::optional<Producer> producer_;
};

// Stands in for a schema registry: it answers each path that it was given.
class SchemaServer {
 public:
  SchemaServer();

  std::string uri(const std::string& credentials = "reader:s3cret") const;
  void answer(const std::string& path, const std::string& body, int status = 200);
  void add(int id, const std::string& schema);

 private:
  void serve(int link);

  LocalPort port_;
  std::mutex mutex_;
  std::map<std::string, std::pair<int, std::string>> replies_;
  std::jthread thread_;
};

// A topic, an empty sink, and a pipeline between them.
class TopicBox : public PipelineBox {
 public:
  explicit TopicBox(const Server& sink, int partitions = 1)
      : PipelineBox({postgres(), sink}), topic(partitions) {}

  // Entries of `tables`, into `items` and `log`. The second has `op`, `phase`, `pos`, `part` and
  // `place`, the message's offset.
  std::string topic_mirror(const std::string& more) const {
    return mirror(topic.name(), "items", more);
  }
  std::string topic_log(const std::string& more = "") const;

  std::string file() const;
  Outcome catch_up() const { return rowlift({"run", "--until-caught-up", file()}); }
  Following follow() const { return {*this, file()}; }
  Outcome state(const std::string& action) const { return rowlift({"state", action, file()}); }

  std::string address = broker_address();
  Topic topic;
};

}  // namespace rowlift::test
