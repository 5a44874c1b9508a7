#include "connectors/kafka/cluster.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/pattern.h"
#include "clients/kafka/client_config.h"
#include "formats/debezium/rules.h"

namespace rowtide::kafka {
namespace {

using namespace std::chrono_literals;

// The items of the first group that matches the topic, or else `new_topics.config`.
Properties settings_of_topic(const std::string& name, const Settings& settings) {
  constexpr std::string_view groups = "new_topics.groups";
  const debezium::Rules rules(groups, settings.list(groups), Pattern::Case::exact);
  const auto first = std::ranges::find_if(
      rules.all(), [&](const auto& rule) { return rule.pattern.matches(name); });
  if (first == rules.all().end()) {
    const auto usual = read_properties(settings, "new_topics.config");
    return {usual.begin(), usual.end()};
  }
  Properties found;
  for (const auto& [pattern, item] : rules.all()) {
    if (pattern == first->pattern) found.insert(read_property(item, groups));
  }
  return found;
}

Client::NewTopic new_topic(const std::string& name, const Settings& settings) {
  Properties config = settings_of_topic(name, settings);
  const auto take_count = [&](const std::string& property, std::string_view setting) {
    int count = settings.has(setting) ? static_cast<int>(settings.integer(setting)) : -1;
    const auto own = config.extract(property);
    return own && !absl::SimpleAtoi(own.mapped(), &count) ? 0 : count;
  };
  return {name, take_count("partitions", "new_topics.partitions"),
          take_count("replication.factor", "new_topics.replication_factor"), std::move(config)};
}

}  // namespace

std::shared_ptr<Producer> Cluster::producer() {
  const Lock lock(mutex_);
  if (!producer_ || producer_->is_broken()) producer_ = std::make_shared<Producer>(endpoint_);
  return producer_;
}

std::shared_ptr<const Cluster::Overview> Cluster::overview(Stop stop) {
  if (const Lock lock(mutex_); Clock::now() < overview_expires_) return overview_;
  const auto asker = producer();
  const ClusterMetadata metadata = asker->client().metadata(nullptr, stop);
  Overview seen{.id = asker->client().cluster_id()};
  for (const auto& broker :
       std::span(metadata->brokers, static_cast<std::size_t>(metadata->broker_cnt))) {
    seen.brokers.push_back(broker.id);
  }
  for (const auto& topic :
       std::span(metadata->topics, static_cast<std::size_t>(metadata->topic_cnt))) {
    seen.topics.emplace(topic.topic);
  }
  const Lock lock(mutex_);
  overview_expires_ = Clock::now() + 1s;
  return overview_ = std::make_shared<const Overview>(std::move(seen));
}

std::optional<bool> Cluster::creates_topics_itself(std::int32_t broker, Stop stop) {
  const auto value = producer()->client().broker_setting(broker, "auto.create.topics.enable", stop);
  return value ? std::optional(*value == "true") : std::nullopt;
}

void Cluster::request_topic(const std::string& name, bool only_validates, Stop stop) {
  const Client::NewTopic topic = new_topic(name, endpoint_.settings);
  const Failure failure = producer()->client().create_topic(topic, only_validates, stop);
  if (failure.code == RD_KAFKA_RESP_ERR__INVALID_ARG) {
    throw Error({.code = "config.bad_value",
                 .summary = "A count in `new_topics.groups` is out of range.",
                 .fix = "Write a positive number, or -1 to let the brokers decide."});
  }
  if (failure) throw_failure(failure, name);
  const Lock lock(mutex_);
  if (only_validates || !overview_) return;
  Overview later = *overview_;
  later.topics.insert(name);
  overview_ = std::make_shared<const Overview>(std::move(later));
}

void WriteProbe::require_right(const std::string& topic, const std::string& cluster_id, Stop stop) {
  static const Pattern apache_id(R"([\w-]{22})");
  const bool has_identity =
      !endpoint_.user.empty() || endpoint_.settings.has("tls_certificate_file");
  if (!has_identity || !apache_id.matches(cluster_id)) return;
  const std::shared_ptr<Producer> producer = producer_for(topic);
  if (!producer) return;
  try {
    Producer::Sender sender(producer);
    sender.send({.topic = topic}, stop);
    sender.flush(stop);
  } catch (const Denied&) {
    const Lock lock(mutex_);
    producer_.reset();  // The client would remember the denial after the right has been granted.
    throw;
  } catch (const Error&) {
    // Any other answer is the expected refusal, or says nothing of the ACLs.
  }
  const Lock lock(mutex_);
  passed_.insert(topic);
}

std::shared_ptr<Producer> WriteProbe::producer_for(const std::string& topic) {
  const Lock lock(mutex_);
  if (passed_.contains(topic)) return nullptr;
  if (!producer_) {
    producer_ = std::make_shared<Producer>(endpoint_,
                                           Properties{{"enable.idempotence", "false"},
                                                      {"acks", "2"},
                                                      {"retries", "0"},
                                                      {"message.timeout.ms", "10000"},
                                                      {"allow.auto.create.topics", "false"},
                                                      {"topic.metadata.propagation.max.ms", "0"}});
  }
  return producer_;
}

}  // namespace rowtide::kafka
