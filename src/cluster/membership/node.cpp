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

constexpr auto chore_interval = 100ms;
constexpr auto look_again_interval = 1s;
constexpr auto rejoin_interval = 500ms;
constexpr auto time_to_hand_over = 10s;

bool has_successor(const Lease& lease) {
  const std::shared_ptr<const Membership> membership = lease.membership();
  return std::ranges::any_of(membership->members, [&](const Membership::Member& other) {
    return other.is_alive && !other.is_leaving && other.id != lease.id();
  });
}

}  // namespace

Member::Member(Database& database, Endpoint brokers, Identity identity, hub::Hub& hub,
               supervisor::Supervisor& supervisor, Stop stop)
    : database_(database),
      brokers_(std::move(brokers)),
      identity_(std::move(identity)),
      hub_(hub),
      supervisor_(supervisor),
      returns_(database),
      reconciler_(database, hub, supervisor) {
  hub_.state_of = [this](const std::string& pipeline) {
    return std::make_unique<ClusterState>(database_, pipeline, hub_.state,
                                          [this] { return term(); });
  };
  identity_.brokers = prepare_brokers(brokers_, database_.cluster_id(), stop);
  join(stop);
}

std::jthread Member::start(Rpc::Handler answer_request) {
  answer_request_ = std::move(answer_request);
  reconciler_.look(*term()->lease.membership());
  return std::jthread([this](Stop stop) { run(stop); });
}

std::shared_ptr<ClusterSession> Member::term() const {
  const std::lock_guard lock(mutex_);
  if (term_ && term_->lease.is_valid()) return term_;
  throw Error({.code = "cluster.not_joined",
               .summary = "This hub is out of the cluster for the moment.",
               .cause = "It has lost touch with the store, or is stopping.",
               .fix = "Ask another hub, or try again in a few seconds.",
               .retry = Retry::with_backoff});
}

std::shared_ptr<const Membership> Member::fresh_membership() {
  return std::make_shared<const Membership>(Membership::read(*database_.lease({}), {}));
}

bool Member::is_keeper() const {
  const std::lock_guard lock(mutex_);
  return keeper_ && keeper_->holds();
}

void Member::join(Stop stop) {
  returns_.flush(stop);
  auto term =
      std::make_shared<ClusterSession>(database_, returns_, brokers_, identity_, hub_.vault, stop);
  log::info("cluster", "This hub has joined.");
  const std::lock_guard lock(mutex_);
  term_ = std::move(term);
}

void Member::run(Stop stop) {
  do {
    try {
      if (!term_) join(stop);
      serve_term(term_, stop);
    } catch (const std::exception& failure) {
      if (!stop.stop_requested()) show(failure);
    }
    if (term_) end_term();
  } while (sleep_unless_stopped(rejoin_interval, stop));
}

void Member::serve_term(const std::shared_ptr<ClusterSession>& term, Stop stop) {
  RemoteWorkers workers(*term, hub_, supervisor_);
  const std::shared_ptr<void> line = term->rpc.serve(requests_address, answer_request_);
  std::optional<Group> group(std::in_place, brokers_, term->lease);
  const auto work_while = [&](const std::function<bool()>& goes_on) {
    while (term->lease.is_valid() && goes_on()) {
      try {
        workers.drop_orphans();
        do_chores(term);
        shown_.reset();
      } catch (const std::exception& failure) {
        if (term->lease.is_valid()) show(failure);
      }
      sleep_unless_stopped(chore_interval, term->lease.lapsed());
    }
  };
  work_while([&] { return !stop.stop_requested(); });
  if (term->lease.is_valid()) {
    term->lease.announce_leaving();
    group.reset();
    const Deadline patience(time_to_hand_over);
    work_while(
        [&] { return !patience.has_passed() && has_successor(term->lease) && has_work(*term); });
  }
  reconciler_.give_up_all();
}

void Member::do_chores(const std::shared_ptr<ClusterSession>& term) {
  returns_.flush(term->lease.lapsed());
  settle_keeper(*term);
  reconciler_.settle(term);
  if (std::chrono::steady_clock::now() < looked_at_ + look_again_interval) return;
  looked_at_ = std::chrono::steady_clock::now();
  reconciler_.describe();
  reconciler_.look(*term->lease.membership());
  hub_.notifications.relay();
}

// Any hub will do, so the role stays where it is, and needs no Kafka.
void Member::settle_keeper(ClusterSession& term) {
  std::unique_ptr<Claim> claim;  // The one that is given up is handed back once the lock is free.
  if (!term.lease.is_leaving()) {
    if (is_keeper() || !term.lease.membership()->lead_of(hub::keeper).empty()) return;
    claim = Claim::on_pipeline(term.lease, returns_, hub::keeper);
  }
  const std::lock_guard lock(mutex_);
  std::swap(keeper_, claim);
}

bool Member::has_work(ClusterSession& term) {
  try {
    return !database_.ask("SELECT FROM claims WHERE hub = $1 LIMIT 1", {term.lease.id()}).empty();
  } catch (const Error&) {
    return false;
  }
}

void Member::end_term() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<ClusterSession> term = std::move(term_);
  std::unique_ptr<Claim> keeper = std::move(keeper_);
  lock.unlock();
  keeper.reset();
  term->rpc.close();
  try {
    // A request for a replay should not wait for the next term, which may never come.
    returns_.flush(Deadline(2s).token());
  } catch (const std::exception& failure) {
    log::debug("cluster", failure.what());
  }
  term->lease.sign_off();
}

void Member::show(const std::exception& failure) {
  const Problem problem = problem_of(failure);
  if (std::exchange(shown_, problem) != problem) log::error("cluster", problem);
}

}  // namespace rowtide::cluster
