#include "cluster/lanes/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto dispatch_interval = 200ms;
// Long enough for a lane of events to finish its batch. A lane that takes longer is fenced off.
constexpr auto time_to_end_lanes = 5s;

std::uint64_t next_epoch(Database& database) {
  return database.ask("SELECT nextval('epochs')", {}).front().number<std::uint64_t>(0);
}

// Returns the number of the lane's assignment.
std::uint64_t count_fetchers(LaneTable& table, const std::string& id, const std::string& here,
                             int change) {
  const Lock lock(table.mutex);
  LaneTable::Entry& lane = table.lanes.at(id);
  lane.fetchers += change;
  if (lane.hub != here) ++table.plan;
  table.changed.notify_all();
  return lane.assignment.number;
}

}  // namespace

// The pipeline's handle on one entry of the LaneTable.
class Dispatcher::DispatchedLane final : public PlacedLane {
 public:
  DispatchedLane(Dispatcher& owner, std::string id)
      : owner_(owner), table_(owner.table_), here_(owner.lease_.id()), id_(std::move(id)) {}
  ~DispatchedLane() override { owner_.remove(id_); }

  EntityStatus status() const override {
    std::optional<EntityStatus> local = owner_.local_lanes_.status(id_);
    const Lock lock(table_.mutex);
    LaneTable::Entry& lane = table_.lanes.at(id_);
    if (local && lane.hub == here_) lane.status = std::move(*local);
    return lane.status;
  }

  void tell(WakeReason reason) override {
    owner_.local_lanes_.tell(id_, reason);
    const Lock lock(table_.mutex);
    LaneTable::Entry& lane = table_.lanes.at(id_);
    const bool is_first = !std::exchange(lane.is_woken, true);
    if (lane.hub == here_) return;
    if (reason == WakeReason::reopen) ++lane.assignment.reopenings;
    ++(is_first || reason == WakeReason::reopen ? table_.plan : table_.news);
    table_.changed.notify_all();
  }

  void warn(const Problem& problem) override {
    const Lock lock(table_.mutex);
    table_.lanes.at(id_).assignment.warnings.push_back(problem);
    ++table_.plan;
    table_.changed.notify_all();
  }

  std::shared_ptr<Lane> fetch(Stop stop) override {
    struct Fetched {
      std::shared_ptr<void> counted;
      std::shared_ptr<ClaimedLane> lane;
    };
    const auto count = std::bind_front(count_fetchers, std::ref(table_), id_, here_);
    const std::uint64_t number = count(1);
    const auto fetched =
        std::make_shared<Fetched>(std::shared_ptr<void>(this, [count](void*) { count(-1); }));
    while (!(fetched->lane = owner_.local_lanes_.use(id_, number))) {
      if (!owner_.lease_.is_valid()) throw Error(fenced());
      sleep_for(5ms, stop);
    }
    return {fetched, &fetched->lane->lane()};
  }

 private:
  Dispatcher& owner_;
  LaneTable& table_;
  const std::string& here_;
  const std::string id_;
};

Dispatcher::Dispatcher(const std::shared_ptr<ClusterSession>& session, const std::string& pipeline,
                       PostgresStore& store, SavedClock& clock, KafkaJournal& journal,
                       Retention& retention, Capture& capture)
    : table_{session, pipeline, next_epoch(session->lease.database()), journal, capture},
      lease_(session->lease),
      store_(store),
      retention_(retention),
      local_lanes_(*session, pipeline, clock,
                   [this](const std::string& id, const LaneAssignment&) { return prepare(id); }) {
  store_.write({R"(UPDATE claims SET duty = 0, epoch = nextval('epochs')
                   WHERE pipeline = $1 AND entity <> '' AND duty <> 0)"});
  registration_ = session->rpc.serve(
      capture_address(table_.run), [this](const std::string& request, Stop stop) {
        return answer_capture_request(from_wire<CaptureRequest>(request), stop);
      });
  thread_ = std::jthread([this](Stop stop) { run(stop); });
}

std::unique_ptr<PlacedLane> Dispatcher::place(Entity entity, EntityRecord record,
                                              const LaneContext& context, bool is_checked) {
  const std::string id = entity.id;
  store_.write({"UPDATE claims SET duty = nextval('epochs') WHERE pipeline = $1 AND entity = $4",
                R"(INSERT INTO claims (pipeline, entity, duty) SELECT $1, $4, nextval('epochs')
                   WHERE NOT EXISTS (SELECT FROM claims WHERE pipeline = $1 AND entity = $4))"},
               id);
  const postgres::Result row = lease_.database().ask(
      "SELECT seat, duty FROM claims WHERE pipeline = $1 AND entity = $2", {table_.pipeline, id});

  hold_place(entity, record, *context.log);
  LaneAssignment assignment{.number = row.front().number<std::uint64_t>(1),
                            .table = entity.config.table,
                            .starts_with_copy = entity.config.start == Start::full_copy,
                            .is_checked = is_checked};
  EntityStatus status{.table = entity.config.table,
                      .target = entity.config.target,
                      .to = entity.to,
                      .resync_reason = record.resync_reason};
  const Lock lock(table_.mutex);
  // A group commits as one, so it goes wherever the lane that was placed first would.
  const int own_share = share_of_lane(row.front().number<std::uint64_t>(0));
  const int share = entity.is_grouped()
                        ? group_shares_.try_emplace(entity.config.target, own_share).first->second
                        : own_share;
  table_.lanes.emplace(id, LaneTable::Entry{.entity = std::move(entity),
                                            .context = context,
                                            .share = share,
                                            .assignment = std::move(assignment),
                                            .status = std::move(status)});
  return std::make_unique<DispatchedLane>(*this, id);
}

void Dispatcher::note_progress() {
  const Lock lock(table_.mutex);
  ++table_.news;
  table_.changed.notify_all();
}

void Dispatcher::run(Stop stop) {
  log::set_pipeline(table_.pipeline);
  std::optional<Problem> shown;
  while (!stop.stop_requested()) {
    const std::shared_ptr<const Membership> membership = lease_.membership();
    Lock lock(table_.mutex);
    const std::set<std::string> busy = assign(*membership);
    const LaneAssignments own = table_.assignments_of(lease_.id());
    const std::uint64_t plan = table_.plan;
    const std::map<std::string, std::uint64_t> followed = table_.followed;
    for (const std::string& hub : busy) table_.followed.try_emplace(hub, 0);
    lock.unlock();

    for (const std::string& hub : busy) {
      if (hub != lease_.id()) clients_.try_emplace(hub, table_, hub);
    }
    std::vector<std::string> idle;
    for (const auto& [hub, client] : clients_) {
      if (!busy.contains(hub) && (followed.at(hub) == plan || !membership->is_alive(hub)))
        idle.push_back(hub);
    }
    for (const std::string& hub : idle) clients_.erase(hub);
    try {
      local_lanes_.follow(own);
      shown.reset();
    } catch (const std::exception& failure) {
      const Problem problem = problem_of(failure);
      if (lease_.is_valid() && std::exchange(shown, problem) != problem)
        log::warn("cluster", problem);
    }

    lock.lock();
    for (const std::string& hub : idle) table_.followed.erase(hub);
    table_.followed[lease_.id()] = plan;
    table_.changed.notify_all();
    table_.changed.wait_for(lock, stop, dispatch_interval,
                            [&]() REQUIRES(table_.mutex) { return table_.plan != plan; });
  }
}

std::set<std::string> Dispatcher::assign(const Membership& membership) {
  std::set<std::string> busy;
  std::set<std::string_view> fetched_groups;
  std::set<std::string_view> woken_groups;
  for (const auto& [id, lane] : table_.lanes) {
    if (!lane.entity.is_grouped()) continue;
    if (lane.fetchers > 0) fetched_groups.insert(lane.entity.config.target);
    if (lane.is_woken) woken_groups.insert(lane.entity.config.target);
  }
  std::map<std::string_view, std::string> group_hubs;
  for (auto& [id, lane] : table_.lanes) {
    const std::string& target = lane.entity.config.target;
    const bool is_grouped = lane.entity.is_grouped();
    const bool is_fetched = lane.fetchers > 0 || (is_grouped && fetched_groups.contains(target));
    std::string hub = is_fetched ? lease_.id() : membership.owner_of(lane.share);
    if (hub.empty()) hub = membership.is_alive(lane.hub) ? lane.hub : lease_.id();
    if (is_grouped) hub = group_hubs.try_emplace(target, hub).first->second;
    // The lanes of a group start together, once the first has been woken.
    const bool is_woken = lane.is_woken || (is_grouped && woken_groups.contains(target));
    if (!is_woken || is_recalled_) hub.clear();
    if (!hub.empty()) busy.insert(hub);
    // A lane on another hub may pin the journal at any moment, and reports that only afterwards.
    if (hub != lease_.id() && !lane.reported_hold && !retention_.checkpoint(id)) {
      retention_.pin(id, lane.entity.stream());
    }
    if (hub == lane.hub) continue;
    if (!lane.hub.empty()) lane.assignment.is_checked = false;
    lane.hub = hub;
    lane.reported_hold.reset();
    lane.show_starting();
    ++table_.plan;
    table_.changed.notify_all();
  }
  return busy;
}

std::optional<LocalLanes::LaneSetup> Dispatcher::prepare(const std::string& id) {
  const Lock lock(table_.mutex);
  const auto lane = table_.lanes.find(id);
  if (lane == table_.lanes.end()) return std::nullopt;
  return LocalLanes::LaneSetup{lane->second.entity, lane->second.context};
}

std::string Dispatcher::answer_capture_request(const CaptureRequest& request, Stop stop) {
  if (!request.table) {
    table_.capture.publish(request.reloaded, stop);
  } else if (request.opened_as.empty()) {
    return to_wire(table_.capture.issue_watermark(*request.table, stop));
  } else {
    table_.capture.note_opened(*request.table, request.opened_as, stop);
  }
  return {};
}

void Dispatcher::await_plan(Lock& lock) {
  const std::uint64_t plan = table_.plan;
  const auto follows = [&](const auto& entry) {
    return entry.second >= plan ||
           (entry.first != lease_.id() && !lease_.membership()->is_alive(entry.first));
  };
  table_.changed.notify_all();
  table_.changed.wait_for(lock, lease_.lapsed(), time_to_end_lanes, [&]() REQUIRES(table_.mutex) {
    return std::ranges::all_of(table_.followed, follows);
  });
}

void Dispatcher::remove(const std::string& id) {
  Lock lock(table_.mutex);
  table_.lanes.erase(id);
  if (is_recalled_) return;
  const std::uint64_t plan = ++table_.plan;
  await_plan(lock);
  // A lane on this hub uses the caller's resources, so wait for its end with no time limit.
  table_.changed.wait(
      lock, [&]() REQUIRES(table_.mutex) { return table_.followed[lease_.id()] >= plan; });
  lock.unlock();
  try {
    store_.write({R"(UPDATE claims SET duty = 0, epoch = nextval('epochs')
                     WHERE pipeline = $1 AND entity = $4)"},
                 id);
  } catch (const std::exception& failure) {
    lease_.lapse(problem_of(failure));  // Else the lane could still write its record.
  }
}

void Dispatcher::recall() {
  Lock lock(table_.mutex);
  if (std::exchange(is_recalled_, true)) return;
  assign({});
  await_plan(lock);
  lock.unlock();
  thread_ = {};
  clients_.clear();
  registration_.reset();
  local_lanes_.follow({});
}

}  // namespace rowtide::cluster
