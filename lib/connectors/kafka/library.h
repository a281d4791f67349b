#pragma once

#include <librdkafka/rdkafka.h>

namespace rowlift::kafka {

// clang-format off
#define ROWLIFT_RDKAFKA_FUNCTIONS(X)                                                      \
  X(clusterid) X(commit) X(conf_destroy) X(conf_new) X(conf_set) X(conf_set_error_cb)     \
  X(conf_set_log_cb) X(conf_set_opaque) X(consumer_poll) X(destroy) X(err2str)            \
  X(error_destroy) X(error_string) X(header_get_all) X(incremental_assign)                \
  X(incremental_unassign) X(mem_free) X(message_destroy) X(message_errstr)                \
  X(message_headers) X(message_timestamp) X(metadata_destroy) X(offsets_for_times) X(poll) \
  X(topic_destroy) X(topic_name) X(topic_new) X(topic_partition_list_add)                 \
  X(topic_partition_list_destroy) X(topic_partition_list_new) X(version) X(version_str)
// clang-format on

// librdkafka's functions, less their prefix. It is loaded on first use, so that a run which never
// reads Kafka neither needs it nor waits for it.
struct RdKafka {
#define ROWLIFT_DECLARE(name) decltype(&rd_kafka_##name) name;
  ROWLIFT_RDKAFKA_FUNCTIONS(ROWLIFT_DECLARE)
#undef ROWLIFT_DECLARE
  decltype(&rd_kafka_new) create;
  // The name of this one is also that of a struct.
  rd_kafka_resp_err_t (*metadata)(rd_kafka_t*, int, rd_kafka_topic_t*, const rd_kafka_metadata_t**,
                                  int);
};

// Throws if the library is not installed.
const RdKafka& rdkafka();

}  // namespace rowlift::kafka
