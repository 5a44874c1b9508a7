#include "cluster/membership/node.h"

#include <algorithm>
#include <utility>

#include "api/server/route.h"
#include "base/log.h"
#include "base/stop.h"
#include "cluster/lanes/remote_workers.h"
#include "cluster/membership/group.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto reconcile_interval = 100ms;
constexpr auto snapshot_interval = 1s;
constexpr auto rejoin_interval = 500ms;
constexpr auto time_to_hand_over = 10s;

bool has_successor(const Lease& lease) {
  const std::shared_ptr<const Membership> membership = lease.membership();
  return std::ranges::any_of(membership->members, [&](const Membership::Member& other) {
    return other.is_alive && !other.is_leaving && other.id != lease.id();
  });
}

}  // namespace

Node::Node(Database& database, Endpoint brokers, Identity identity, hub::Hub& hub,
           supervisor::Supervisor& supervisor, Stop stop)
    : database_(database),
      brokers_(std::move(brokers)),
      identity_(std::move(identity)),
      hub_(hub),
      supervisor_(supervisor),
      releaser_(database),
      reconciler_(database, hub, supervisor) {
  hub_.state_of = [this](const std::string& pipeline) {
    return std::make_unique<ClusterState>(database_, pipeline, hub_.state,
                                          [this] { return session(); });
  };
  identity_.brokers = prepare_brokers(brokers_, database_.cluster_id(), stop);
  join(stop);
}

std::jthread Node::start(Rpc::Handler answer_request) {
  answer_request_ = std::move(answer_request);
  reconciler_.look(*session()->lease.membership());
  return std::jthread([this](Stop stop) { run(stop); });
}

std::shared_ptr<ClusterSession> Node::latest_session() const {
  const Lock lock(mutex_);
  return session_;
}

std::shared_ptr<ClusterSession> Node::session() const {
  if (auto latest = latest_session(); latest && latest->lease.is_valid()) return latest;
  throw NotStarted({.code = "cluster.not_joined",
                    .summary = "This hub is out of the cluster for the moment.",
                    .cause = "It has lost touch with the store, or is stopping.",
                    .fix = "Ask another hub, or try again in a few seconds.",
                    .retry = Retry::with_backoff});
}

std::shared_ptr<const Membership> Node::fresh_membership() {
  return std::make_shared<const Membership>(Membership::read(*database_.lease({}), {}));
}

bool Node::is_keeper() const {
  const Lock lock(mutex_);
  return keeper_ && keeper_->holds();
}

void Node::join(Stop stop) {
  releaser_.flush(stop);
  auto session =
      std::make_shared<ClusterSession>(database_, releaser_, brokers_, identity_, hub_.vault, stop);
  log::info("cluster", "This hub has joined.");
  const Lock lock(mutex_);
  session_ = std::move(session);
}

void Node::run(Stop stop) {
  do {
    try {
      if (!latest_session()) join(stop);
      serve_session(latest_session(), stop);
    } catch (const std::exception& failure) {
      if (!stop.stop_requested()) show(failure);
    }
    end_session();
  } while (sleep_unless_stopped(rejoin_interval, stop));
}

void Node::serve_session(const std::shared_ptr<ClusterSession>& session, Stop stop) {
  RemoteWorkers workers(*session, hub_, supervisor_);
  const std::shared_ptr<void> registration = session->rpc.serve(requests_address, answer_request_);
  std::optional<Group> group(std::in_place, brokers_, session->lease);
  const auto work_while = [&](const std::function<bool()>& goes_on) {
    while (session->lease.is_valid() && goes_on()) {
      try {
        workers.drop_orphans();
        reconcile(session);
        shown_.reset();
      } catch (const std::exception& failure) {
        if (session->lease.is_valid()) show(failure);
      }
      sleep_unless_stopped(reconcile_interval, session->lease.lapsed());
    }
  };
  work_while([&] { return !stop.stop_requested(); });
  if (session->lease.is_valid()) {
    session->lease.announce_leaving();
    group.reset();
    const Deadline patience(time_to_hand_over);
    work_while([&] {
      return !patience.has_passed() && has_successor(session->lease) && has_work(*session);
    });
  }
  reconciler_.give_up_all();
}

void Node::reconcile(const std::shared_ptr<ClusterSession>& session) {
  releaser_.flush(session->lease.lapsed());
  settle_keeper(*session);
  reconciler_.settle(session);
  if (std::chrono::steady_clock::now() < snapshots_at_ + snapshot_interval) return;
  snapshots_at_ = std::chrono::steady_clock::now();
  reconciler_.describe();
  reconciler_.look(*session->lease.membership());
  hub_.notifications.relay();
}

// Any hub can be the keeper, so the role does not follow Kafka's shares. The first hub to claim it
// keeps it until that hub leaves.
void Node::settle_keeper(ClusterSession& session) {
  std::unique_ptr<Claim> claim;  // Outlives the lock, since releasing a claim calls the store.
  if (!session.lease.is_leaving()) {
    if (is_keeper() || !session.lease.membership()->lead_of(api::keeper).empty()) return;
    claim = Claim::on_pipeline(session.lease, releaser_, api::keeper);
  }
  const Lock lock(mutex_);
  std::swap(keeper_, claim);
}

bool Node::has_work(ClusterSession& session) {
  try {
    return !database_.ask("SELECT FROM claims WHERE hub = $1 LIMIT 1", {session.lease.id()})
                .empty();
  } catch (const Error&) {
    return false;
  }
}

void Node::end_session() {
  Lock lock(mutex_);
  const std::shared_ptr<ClusterSession> session = std::move(session_);
  std::unique_ptr<Claim> keeper = std::move(keeper_);
  lock.unlock();
  if (!session) return;
  keeper.reset();
  session->rpc.close();
  try {
    // A request for a replay should not wait for the next session, which may never come.
    releaser_.flush(Deadline(2s).token());
  } catch (const std::exception& failure) {
    log::debug("cluster", failure.what());
  }
  session->lease.sign_off();
}

void Node::show(const std::exception& failure) {
  const Problem problem = problem_of(failure);
  if (std::exchange(shown_, problem) != problem) log::error("cluster", problem);
}

}  // namespace rowtide::cluster
