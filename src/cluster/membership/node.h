#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "cluster/membership/leader_reconciler.h"

namespace rowtide::cluster {

inline constexpr const char* requests_address = "requests";

// One hub's part in a cluster. It holds one ClusterSession after another. Safe to call from several
// threads.
class Member {
 public:
  // Checks the brokers and joins. `hub`'s store must be on `database`. Throws Error.
  Member(Database& database, Endpoint brokers, Identity identity, hub::Hub& hub,
         supervisor::Supervisor& supervisor, Stop stop);

  // Takes on work until the result is destroyed, which hands it over to the other hubs first.
  // `answer_request` gets the calls to `requests_address`.
  [[nodiscard]] std::jthread start(Rpc::Handler answer_request);

  // Throws Error "cluster.not_joined" between two terms.
  std::shared_ptr<ClusterSession> term() const;
  // Read from the store just now.
  std::shared_ptr<const Membership> fresh_membership();
  LeaderReconciler& reconciler() { return reconciler_; }
  // Whether it has the claim on hub::keeper.
  bool is_keeper() const;

 private:
  void join(Stop stop);
  void run(Stop stop);
  void serve_term(const std::shared_ptr<ClusterSession>& term, Stop stop);
  void do_chores(const std::shared_ptr<ClusterSession>& term);
  void settle_keeper(ClusterSession& term);
  bool has_work(ClusterSession& term);
  void end_term();
  void show(const std::exception& failure);

  Database& database_;
  const Endpoint brokers_;
  Identity identity_;
  hub::Hub& hub_;
  supervisor::Supervisor& supervisor_;
  Returns returns_;
  LeaderReconciler reconciler_;
  Rpc::Handler answer_request_;
  std::chrono::steady_clock::time_point looked_at_;
  std::optional<Problem> shown_;

  mutable std::mutex mutex_;
  std::shared_ptr<ClusterSession> term_;  // Only the thread of start() changes these two.
  std::unique_ptr<Claim> keeper_;
};

}  // namespace rowtide::cluster
