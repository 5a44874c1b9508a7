#include "connectors/kafka/cluster.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <span>

#include "clients/kafka/client_config.h"
#include "formats/debezium/rules.h"

namespace rowtide::kafka {
namespace {

using namespace std::chrono_literals;
using Deadline = std::chrono::steady_clock::time_point;
using Answer = Handle<rd_kafka_event_t, rd_kafka_event_destroy>;

int milliseconds_until(Deadline deadline) {
  const auto left = deadline - std::chrono::steady_clock::now();
  return static_cast<int>(
      std::max(std::chrono::ceil<std::chrono::milliseconds>(left), 0ms).count());
}

// A time-out says less than the failure of the connection behind it.
[[noreturn]] void throw_unanswered(Producer& producer, const Failure& failure) {
  const Failure cause = producer.take_connection_failure();
  throw Error(problem_of(cause ? cause : failure));
}

// One request of the admin API.
class AdminRequest {
 public:
  AdminRequest(Producer& producer, Deadline deadline)
      : producer_(producer),
        queue_(rd_kafka_queue_new(producer.client())),
        options_(rd_kafka_AdminOptions_new(producer.client(), RD_KAFKA_ADMIN_OP_ANY)) {
    rd_kafka_AdminOptions_set_request_timeout(options(), milliseconds_until(deadline), nullptr, 0);
  }

  rd_kafka_AdminOptions_t* options() const { return options_.get(); }
  rd_kafka_queue_t* queue() const { return queue_.get(); }

  Answer await(Stop stop) const {
    Answer answer;
    while (!answer) {
      throw_if_stopped(stop);
      answer.reset(rd_kafka_queue_poll(queue(), 100));
    }
    const Failure failure{rd_kafka_event_error(answer.get()),
                          rd_kafka_event_error_string(answer.get())};
    if (failure) throw_unanswered(producer_, failure);
    return answer;
  }

 private:
  Producer& producer_;
  Handle<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  Handle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options_;
};

// The call cannot be cancelled, so it is made with a short limit that grows.
Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> read_metadata(Producer& producer,
                                                                           Deadline deadline,
                                                                           Stop stop) {
  for (int limit = 250;; limit = std::min(limit * 2, 2000)) {
    throw_if_stopped(stop);
    const rd_kafka_metadata_t* metadata = nullptr;
    const Failure failure{rd_kafka_metadata(producer.client(), 1, nullptr, &metadata,
                                            std::min(limit, milliseconds_until(deadline)))};
    if (!failure) return Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>(metadata);
    if (producer.is_rejected() || milliseconds_until(deadline) == 0) {
      throw_unanswered(producer, failure);
    }
    sleep_for(20ms, stop);
  }
}

std::map<std::string, std::string> settings_of_topic(const std::string& name,
                                                     const Settings& settings) {
  constexpr std::string_view groups = "new_topics.groups";
  const debezium::Rules rules(groups, settings.list(groups), Pattern::Case::exact);
  const auto first = std::ranges::find_if(
      rules.all(), [&](const auto& rule) { return rule.pattern.matches(name); });
  if (first == rules.all().end()) {
    const auto usual = read_properties(settings, "new_topics.config");
    return {usual.begin(), usual.end()};
  }
  std::map<std::string, std::string> found;
  for (const auto& [pattern, item] : rules.all()) {
    if (pattern == first->pattern) found.insert(read_property(item, groups));
  }
  return found;
}

auto new_topic(const std::string& name, const Settings& settings) {
  std::map<std::string, std::string> config = settings_of_topic(name, settings);
  const auto take_count = [&](const std::string& property, std::string_view setting) {
    int count = settings.has(setting) ? static_cast<int>(settings.integer(setting)) : -1;
    const auto own = config.extract(property);
    return own && !absl::SimpleAtoi(own.mapped(), &count) ? 0 : count;
  };
  Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(rd_kafka_NewTopic_new(
      name.c_str(), take_count("partitions", "new_topics.partitions"),
      take_count("replication.factor", "new_topics.replication_factor"), nullptr, 0));
  if (!topic) {
    throw Error({.code = "config.bad_value",
                 .summary = "A count in `new_topics.groups` is out of range.",
                 .fix = "Write a positive number, or -1 to let the brokers decide."});
  }
  for (const auto& [property, value] : config) {
    rd_kafka_NewTopic_set_config(topic.get(), property.c_str(), value.c_str());
  }
  return topic;
}

}  // namespace

std::shared_ptr<Producer> Cluster::producer() {
  const std::lock_guard lock(mutex_);
  if (!producer_ || producer_->is_broken()) producer_ = std::make_shared<Producer>(endpoint_);
  return producer_;
}

Cluster::Clock::time_point Cluster::deadline() const {
  return Clock::now() + endpoint_.settings.duration("connect_timeout");
}

std::shared_ptr<const Cluster::Overview> Cluster::overview(Stop stop) {
  if (const std::lock_guard lock(mutex_); Clock::now() < overview_expires_) return overview_;
  const auto asker = producer();
  const auto metadata = read_metadata(*asker, deadline(), stop);
  const Handle<char, std::free> id(rd_kafka_clusterid(asker->client(), 1000));
  if (!id) throw_unanswered(*asker, {RD_KAFKA_RESP_ERR__TIMED_OUT});

  Overview seen{.id = id.get()};
  for (const auto& broker :
       std::span(metadata->brokers, static_cast<std::size_t>(metadata->broker_cnt))) {
    seen.brokers.push_back(broker.id);
  }
  for (const auto& topic :
       std::span(metadata->topics, static_cast<std::size_t>(metadata->topic_cnt))) {
    seen.topics.emplace(topic.topic);
  }
  const std::lock_guard lock(mutex_);
  overview_expires_ = Clock::now() + 1s;
  return overview_ = std::make_shared<const Overview>(std::move(seen));
}

std::optional<bool> Cluster::creates_topics_itself(std::int32_t broker, Stop stop) {
  const auto asker = producer();
  const AdminRequest request(*asker, deadline());
  const Handle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_BROKER, std::to_string(broker).c_str()));
  std::array resources{resource.get()};
  rd_kafka_DescribeConfigs(asker->client(), resources.data(), 1, request.options(),
                           request.queue());

  const Answer answer = request.await(stop);
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** described = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count == 0) return std::nullopt;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*described, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (std::string_view(rd_kafka_ConfigEntry_name(entry)) == "auto.create.topics.enable" &&
        value != nullptr) {
      return std::string_view(value) == "true";
    }
  }
  return std::nullopt;
}

void Cluster::order_topic(const std::string& name, bool only_validates, Stop stop) {
  const auto topic = new_topic(name, endpoint_.settings);
  const auto asker = producer();
  const AdminRequest request(*asker, deadline());
  rd_kafka_AdminOptions_set_validate_only(request.options(), only_validates ? 1 : 0, nullptr, 0);
  std::array topics{topic.get()};
  rd_kafka_CreateTopics(asker->client(), topics.data(), 1, request.options(), request.queue());

  const Answer answer = request.await(stop);
  std::size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
  for (const rd_kafka_topic_result_t* result : std::span(results, count)) {
    const char* words = rd_kafka_topic_result_error_string(result);
    const Failure failure{rd_kafka_topic_result_error(result), words == nullptr ? "" : words};
    if (failure && failure.code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
      throw Error(problem_of(failure, name));
    }
  }
  const std::lock_guard lock(mutex_);
  if (only_validates || !overview_) return;
  Overview later = *overview_;
  later.topics.insert(name);
  overview_ = std::make_shared<const Overview>(std::move(later));
}

}  // namespace rowtide::kafka
