#include "connectors/kafka/settings.h"

#include "connectors/kafka/library.h"

namespace rowlift::kafka {

bool has_queue_backoff() {
  constexpr int kFirstWithIt = 0x02020000;
  return rdkafka().version() >= kFirstWithIt;
}

std::string brokers_of(const Endpoint& endpoint) {
  std::string brokers = endpoint.uri.substr(endpoint.uri.find("://") + 3);
  if (brokers.ends_with('/')) brokers.pop_back();
  return brokers;
}

std::vector<std::pair<std::string, std::string>> client_settings(
    const ChangeSourceOptions& options) {
  const BrokerOptions& broker = broker_of(options);
  std::vector<std::pair<std::string, std::string>> settings = {
      {"bootstrap.servers", brokers_of(options.connect.endpoint)},
      {"client.id", "rowlift"},
      {"group.id", broker.group},
      {"security.protocol",
       std::string(broker.sasl ? "sasl_" : "") + (broker.tls ? "ssl" : "plaintext")},
      {"isolation.level", "read_committed"},
      {"auto.offset.reset", "error"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"enable.partition.eof", "true"},
      {"allow.auto.create.topics", "false"},
      {"check.crcs", "true"},
      {"socket.keepalive.enable", "true"},
      {"socket.nagle.disable", "true"},
      {"reconnect.backoff.max.ms", "1000"},
      // Any other request waits behind a fetch.
      {"fetch.wait.max.ms", "100"},
      {"queued.min.messages", std::to_string(kQueuedMessages)},
      {"queued.max.messages.kbytes", std::to_string(kQueuedBytes >> 10)},
      {"fetch.max.bytes", std::to_string(kQueuedBytes / 2)},
      // With no group joined, this only limits how long closing waits for the group's coordinator.
      {"session.timeout.ms", "3000"},
  };
  // By default it waits a second, and a queue lasts far less.
  if (has_queue_backoff()) settings.emplace_back("fetch.queue.backoff.ms", "10");
  if (const std::optional<BrokerTls>& tls = broker.tls) {
    settings.emplace_back("enable.ssl.certificate.verification", tls->verifies ? "true" : "false");
    settings.emplace_back("ssl.endpoint.identification.algorithm",
                          tls->verifies ? "https" : "none");
    if (!tls->ca.empty()) settings.emplace_back("ssl.ca.location", tls->ca);
    if (!tls->certificate.empty()) {
      settings.emplace_back("ssl.certificate.location", tls->certificate);
      settings.emplace_back("ssl.key.location", tls->key);
    }
  }
  if (const std::optional<BrokerSasl>& sasl = broker.sasl) {
    settings.emplace_back("sasl.mechanisms", sasl->mechanism);
    settings.emplace_back("sasl.username", sasl->user);
    settings.emplace_back("sasl.password", sasl->password);
  }
  return settings;
}

}  // namespace rowlift::kafka
