#include "clients/kafka/client.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>
#include <utility>
#include <vector>

namespace rowtide::kafka {
namespace {

using namespace std::chrono_literals;

Failure failure_in(rd_kafka_resp_err_t code, const char* words) {
  return {code, words == nullptr ? "" : words};
}

// The failure in the answer to a request about one topic, unless its code is `harmless`.
Failure topic_failure(auto results_of, rd_kafka_event_t* answer, rd_kafka_resp_err_t harmless) {
  std::size_t count = 0;
  const rd_kafka_topic_result_t** results = results_of(answer, &count);
  if (count == 0 || rd_kafka_topic_result_error(*results) == harmless) return {};
  return failure_in(rd_kafka_topic_result_error(*results),
                    rd_kafka_topic_result_error_string(*results));
}

}  // namespace

// Waits neither for unsent records nor for a group's coordinator.
void Client::Destroy::operator()(rd_kafka_t* client) const noexcept {
  if (rd_kafka_type(client) == RD_KAFKA_PRODUCER) {
    rd_kafka_purge(client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    if (polls) rd_kafka_poll(client, 0);
  }
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

Client::Client(const Endpoint& endpoint, Options options)
    : options_(std::move(options)), client_(nullptr, {.polls = !options_.has_event_thread}) {
  const tls::PemFiles files(tls::files_in(endpoint.settings));
  ClientConfig config = make_client_config(endpoint, files, options_.properties);
  rd_kafka_conf_set_opaque(config.get(), this);
  if (options_.has_event_thread) {
    rd_kafka_conf_set_events(config.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
  } else {
    rd_kafka_conf_set_log_cb(config.get(), nullptr);  // A fenced producer would print to stderr.
    rd_kafka_conf_set_error_cb(config.get(),
                               [](rd_kafka_t*, int code, const char* words, void* self) {
                                 static_cast<Client*>(self)->note_connection_failure(
                                     failure_in(static_cast<rd_kafka_resp_err_t>(code), words));
                               });
  }
  if (options_.delivered) {
    rd_kafka_conf_set_dr_msg_cb(config.get(),
                                [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
                                  static_cast<Client*>(self)->options_.delivered(*message);
                                });
  }
  std::array<char, 512> words{};
  client_.reset(rd_kafka_new(options_.type, config.get(), words.data(), words.size()));
  if (!client_) {
    throw Error({.code = "config.bad_value",
                 .summary = std::string(options_.cannot_start),
                 .cause = words.data(),
                 .fix = "Correct `producer`, or the TLS files."});
  }
  std::ignore = config.release();  // The client has taken it.
}

TopicHandle Client::topic(const std::string& name) const {
  return TopicHandle(rd_kafka_topic_new(get(), name.c_str(), nullptr));
}

void Client::fail(const Failure& failure) {
  if (!options_.has_event_thread) rd_kafka_poll(get(), 0);  // Collects the connections' failures.
  const Lock lock(mutex_);
  throw Error(options_.explain(failure, std::exchange(connection_failure_, {})));
}

Failure Client::connection_failure() const {
  const Lock lock(mutex_);
  return connection_failure_;
}

void Client::note_connection_failure(const Failure& failure) {
  // This one follows the failures of the single brokers, and says less.
  if (failure.code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
  const Lock lock(mutex_);
  connection_failure_ = failure;
}

void Client::serve_events(const std::function<void(DeliveryReports)>& take, Stop stop) {
  const Queue events(rd_kafka_queue_get_main(get()));
  const std::stop_callback wake(stop, [&] { rd_kafka_queue_yield(events.get()); });
  std::vector<const rd_kafka_message_t*> reports;
  while (!stop.stop_requested()) {
    const Event event(rd_kafka_queue_poll(events.get(), 1000));
    if (!event) continue;
    if (rd_kafka_event_type(event.get()) != RD_KAFKA_EVENT_DR) {
      note_connection_failure(
          failure_in(rd_kafka_event_error(event.get()), rd_kafka_event_error_string(event.get())));
      continue;
    }
    reports.clear();
    while (const auto* report = rd_kafka_event_message_next(event.get())) reports.push_back(report);
    const auto is_delivered = [](const auto* report) {
      return report->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    };
    if (std::ranges::any_of(reports, is_delivered)) note_connection_failure({});
    take(reports);
  }
}

Failure Client::produce(rd_kafka_topic_t* to, int partition, std::string_view key,
                        std::string_view value, Headers headers, void* opaque) const {
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      get(), RD_KAFKA_VTYPE_RKT, to, RD_KAFKA_VTYPE_PARTITION, partition, RD_KAFKA_VTYPE_MSGFLAGS,
      RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(), RD_KAFKA_VTYPE_VALUE,
      value.data(), value.size(), RD_KAFKA_VTYPE_OPAQUE, opaque, RD_KAFKA_VTYPE_HEADERS,
      headers.get(), RD_KAFKA_VTYPE_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) std::ignore = headers.release();  // The record has them.
  return {code};
}

void Client::retry(const std::function<rd_kafka_error_t*()>& call, Stop stop) {
  for (const auto deadline = Clock::now() + options_.timeout;;) {
    throw_if_stopped(stop);
    const Handle<rd_kafka_error_t, rd_kafka_error_destroy> error(call());
    if (!error) return;
    if (rd_kafka_error_is_retriable(error.get()) != 0 && Clock::now() < deadline) continue;
    fail(failure_in(rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get())));
  }
}

// Each attempt may take longer than the last, so that slow brokers can still answer.
ClusterMetadata Client::metadata(rd_kafka_topic_t* only, Stop stop) {
  const auto deadline = Clock::now() + options_.timeout;
  for (std::chrono::milliseconds limit(slice_ms);; limit = std::min(limit * 2, 2000ms)) {
    throw_if_stopped(stop);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const rd_kafka_metadata_t* answer = nullptr;
    const Failure failure{
        rd_kafka_metadata(get(), only == nullptr ? 1 : 0, only, &answer,
                          static_cast<int>(std::clamp(left, 0ms, limit).count()))};
    if (!failure) return ClusterMetadata(answer);
    // Without an event thread, the connection's failure may be long out of date.
    const bool is_rejected = options_.has_event_thread && connection_failure().is_rejection();
    if (is_rejected || Clock::now() >= deadline) fail(failure);
    sleep_for(20ms, stop);
  }
}

std::string Client::cluster_id() {
  const Handle<char, std::free> id(rd_kafka_clusterid(get(), 1000));
  if (!id) fail({RD_KAFKA_RESP_ERR__TIMED_OUT});
  return id.get();
}

template <typename Item>
Client::Event Client::request(auto send, Item* item, Stop stop, bool only_validates) {
  const Queue queue(rd_kafka_queue_new(get()));
  const Handle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> admin(
      rd_kafka_AdminOptions_new(get(), RD_KAFKA_ADMIN_OP_ANY));
  const auto timeout = static_cast<int>(options_.timeout.count());
  rd_kafka_AdminOptions_set_request_timeout(admin.get(), timeout, nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(admin.get(), timeout, nullptr, 0);
  if (only_validates) rd_kafka_AdminOptions_set_validate_only(admin.get(), 1, nullptr, 0);
  send(get(), &item, 1, admin.get(), queue.get());
  Event answer;
  while (!answer) {
    throw_if_stopped(stop);
    answer.reset(rd_kafka_queue_poll(queue.get(), 100));
  }
  const Failure failure =
      failure_in(rd_kafka_event_error(answer.get()), rd_kafka_event_error_string(answer.get()));
  if (failure) fail(failure);
  return answer;
}

std::optional<std::string> Client::broker_setting(std::int32_t broker, std::string_view name,
                                                  Stop stop) {
  const Handle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_BROKER, std::to_string(broker).c_str()));
  const Event answer = request(rd_kafka_DescribeConfigs, resource.get(), stop);
  std::size_t count = 0;
  const auto* described = rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
  if (count == 0) return std::nullopt;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*described, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (rd_kafka_ConfigEntry_name(entry) == name && value != nullptr) return value;
  }
  return std::nullopt;
}

Failure Client::create_topic(const NewTopic& wanted, bool only_validates, Stop stop) {
  const Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> item(
      rd_kafka_NewTopic_new(wanted.name.c_str(), wanted.partitions, wanted.replicas, nullptr, 0));
  if (!item) return {RD_KAFKA_RESP_ERR__INVALID_ARG};
  for (const auto& [name, value] : wanted.config) {
    rd_kafka_NewTopic_set_config(item.get(), name.c_str(), value.c_str());
  }
  const Event answer = request(rd_kafka_CreateTopics, item.get(), stop, only_validates);
  return topic_failure(rd_kafka_CreateTopics_result_topics, answer.get(),
                       RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS);
}

void Client::add_partitions(const std::string& name, int partitions, Stop stop) {
  const Handle<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> item(
      rd_kafka_NewPartitions_new(name.c_str(), static_cast<std::size_t>(partitions), nullptr, 0));
  const Event answer = request(rd_kafka_CreatePartitions, item.get(), stop);
  const Failure failure = topic_failure(rd_kafka_CreatePartitions_result_topics, answer.get(),
                                        RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);
  if (failure) fail(failure);
}

void Client::delete_topic(const std::string& name, Stop stop) {
  const Handle<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> item(
      rd_kafka_DeleteTopic_new(name.c_str()));
  const Event answer = request(rd_kafka_DeleteTopics, item.get(), stop);
  const Failure failure = topic_failure(rd_kafka_DeleteTopics_result_topics, answer.get(),
                                        RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  if (failure) fail(failure);
}

void Client::delete_records(const std::string& name, const std::map<int, std::int64_t>& offsets,
                            Stop stop) {
  // The library looks for partitions in its cache, which may lack those that were added lately.
  const Failure of_topic{metadata(topic(name).get(), stop)->topics->err};
  if (of_topic.code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) fail(of_topic);
  const PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), name.c_str(), partition)->offset = offset;
  }
  const Handle<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> item(
      rd_kafka_DeleteRecords_new(list.get()));
  const Event answer = request(rd_kafka_DeleteRecords, item.get(), stop);
  const auto& done = *rd_kafka_DeleteRecords_result_offsets(answer.get());
  for (const auto& partition : std::span(done.elems, static_cast<std::size_t>(done.cnt))) {
    const bool is_gone = partition.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE;
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_gone) fail({partition.err});
  }
}

}  // namespace rowtide::kafka
