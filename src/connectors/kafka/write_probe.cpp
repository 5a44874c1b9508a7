#include "connectors/kafka/write_probe.h"

#include "base/pattern.h"

namespace rowtide::kafka {

void WriteProbe::require_right(const std::string& topic, const std::string& cluster_id, Stop stop) {
  static const Pattern apache_id(R"([\w-]{22})");
  const bool has_identity =
      !endpoint_.user.empty() || endpoint_.settings.has("tls_certificate_file");
  if (!has_identity || !apache_id.matches(cluster_id)) return;
  const std::shared_ptr<Producer> producer = producer_for(topic);
  if (!producer) return;
  try {
    Producer::Flight flight(producer);
    flight.send({.topic = topic}, stop);
    flight.land(stop);
  } catch (const Error& error) {
    // Any other answer is the expected refusal, or says nothing of the ACLs.
    if (error.problem().code == "kafka.denied") {
      const std::lock_guard lock(mutex_);
      producer_.reset();  // It would remember the denial.
      throw;
    }
  }
  const std::lock_guard lock(mutex_);
  passed_.insert(topic);
}

std::shared_ptr<Producer> WriteProbe::producer_for(const std::string& topic) {
  const std::lock_guard lock(mutex_);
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
