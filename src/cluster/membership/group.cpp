#include "cluster/membership/group.h"

#include <span>
#include <vector>

#include "base/log.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

std::string shares_topic(const std::string& cluster_id) {
  return "rowtide-" + cluster_id + ".shares";
}

kafka::Properties member_properties(const std::string& cluster_id) {
  return {{"group.id", "rowtide-" + cluster_id},
          {"partition.assignment.strategy", "cooperative-sticky"},
          // The shortest session that brokers allow by default.
          {"session.timeout.ms", std::to_string(Lease::length / 1ms)},
          {"heartbeat.interval.ms", "500"},
          {"max.poll.interval.ms", "10000"},
          {"coordinator.query.interval.ms", "1000"},
          {"enable.auto.commit", "false"}};
}

}  // namespace

std::string prepare_brokers(const Endpoint& brokers, const std::string& cluster_id, Stop stop) {
  JournalClient client(RD_KAFKA_CONSUMER, brokers, {});
  client.ensure_topic(shares_topic(cluster_id), share_count, stop);
  return client.cluster_id();
}

Group::Group(const Endpoint& brokers, Lease& lease)
    : lease_(lease),
      client_(RD_KAFKA_CONSUMER, brokers, member_properties(lease.database().cluster_id())) {
  rd_kafka_poll_set_consumer(client_.get());
  const kafka::PartitionList topics(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(
      topics.get(), shares_topic(lease.database().cluster_id()).c_str(), RD_KAFKA_PARTITION_UA);
  if (const kafka::Failure failure{rd_kafka_subscribe(client_.get(), topics.get())}) {
    client_.fail(failure);
  }
  follower_ = std::jthread([this](Stop stop) { follow(stop); });
}

Group::~Group() {
  follower_ = {};
  lease_.set_shares({});
  leave();
}

void Group::follow(Stop stop) {
  while (!stop.stop_requested()) {
    const kafka::Message event(rd_kafka_consumer_poll(client_.get(), 100));
    if (event && event->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      log::warn("cluster", kafka::problem_of({event->err, rd_kafka_message_errstr(event.get())}));
    }
    rd_kafka_topic_partition_list_t* assigned = nullptr;
    if (rd_kafka_assignment(client_.get(), &assigned) != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const kafka::PartitionList owned(assigned);
    std::vector<int> shares;
    for (const auto& one : std::span(owned->elems, static_cast<std::size_t>(owned->cnt))) {
      if (one.partition < share_count) shares.push_back(one.partition);
    }
    lease_.set_shares(shares);
  }
}

// Waits only briefly. If the brokers do not hear that the hub has left, its session times out.
void Group::leave() {
  const kafka::Queue queue(rd_kafka_queue_new(client_.get()));
  const Handle<rd_kafka_error_t, rd_kafka_error_destroy> error(
      rd_kafka_consumer_close_queue(client_.get(), queue.get()));
  const auto deadline = JournalClient::Clock::now() + 2s;
  while (!error && rd_kafka_consumer_closed(client_.get()) == 0 &&
         JournalClient::Clock::now() < deadline) {
    rd_kafka_queue_poll_callback(queue.get(), 20);
  }
}

}  // namespace rowtide::cluster
