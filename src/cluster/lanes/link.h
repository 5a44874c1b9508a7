#pragma once

#include <thread>

#include "cluster/lanes/seating.h"
#include "cluster/membership/cluster_session.h"
#include "state/journal/kafka/kafka_journal.h"

namespace rowtide::cluster {

// Keeps one other hub briefed on a pipeline, and takes in its reports, until it is destroyed. Each
// has a thread of its own, so a hub that is silent holds up no other.
class Link {
 public:
  struct Lead {
    ClusterSession& term;
    std::string pipeline;
    std::uint64_t run = 0;
    KafkaJournal& journal;
    Capture& capture;
    Seating& seating;
  };

  Link(Lead lead, std::string hub);

 private:
  using Clock = std::chrono::steady_clock;

  void run(Stop stop);
  void brief(Stop stop);
  void take_reports(const AssignmentReply& answer, const std::map<std::string, Offset>& ends);
  void show(const Problem& problem);

  const Lead lead_;
  const std::string hub_;
  // What the hub has been told.
  bool is_briefed_ = false;
  std::uint64_t plan_ = 0;
  std::uint64_t news_ = 0;
  std::uint64_t serial_ = 0;
  Clock::time_point reports_due_;
  std::jthread thread_;
};

}  // namespace rowtide::cluster
