#pragma once

#include <memory>
#include <thread>

#include "base/mutex.h"
#include "cluster/membership/leader_reconciler.h"

namespace rowtide::cluster {

inline constexpr const char* requests_address = "requests";

// This hub as a member of a cluster. It joins, takes on the work that its shares call for, and
// joins again with a new ClusterSession whenever it loses its lease. Safe to call from several
// threads.
class Node {
 public:
  // Checks the brokers and joins. `hub`'s store must be on `database`. Throws Error.
  Node(Database& database, Endpoint brokers, Identity identity, hub::Hub& hub,
       supervisor::Supervisor& supervisor, Stop stop);

  // Takes on work until the result is destroyed, which hands it over to the other hubs first.
  // `answer_request` gets the calls to `requests_address`.
  [[nodiscard]] std::jthread start(Rpc::Handler answer_request);

  // Throws NotStarted while the hub is out of the cluster.
  std::shared_ptr<ClusterSession> session() const;
  // Reads the store, whereas Lease::membership() may be half a second old.
  std::shared_ptr<const Membership> fresh_membership();
  LeaderReconciler& reconciler() { return reconciler_; }
  // Whether this hub has the claim on api::keeper, and so sends the notifications.
  bool is_keeper() const;

 private:
  void join(Stop stop);
  // Null between two sessions. Unlike session(), also returns one whose lease has lapsed.
  std::shared_ptr<ClusterSession> latest_session() const;
  void run(Stop stop);
  void serve_session(const std::shared_ptr<ClusterSession>& session, Stop stop);
  void reconcile(const std::shared_ptr<ClusterSession>& session);
  void settle_keeper(ClusterSession& session);
  bool has_work(ClusterSession& session);
  void end_session();
  void show(const std::exception& failure);

  Database& database_;
  const Endpoint brokers_;
  Identity identity_;
  hub::Hub& hub_;
  supervisor::Supervisor& supervisor_;
  ClaimReleaser releaser_;
  LeaderReconciler reconciler_;
  Rpc::Handler answer_request_;
  // These two belong to the thread of start().
  std::chrono::steady_clock::time_point snapshots_at_;
  std::optional<Problem> shown_;

  mutable Mutex mutex_;
  std::shared_ptr<ClusterSession> session_ GUARDED_BY(mutex_);
  std::unique_ptr<Claim> keeper_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cluster
