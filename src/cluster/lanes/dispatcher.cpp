#include "cluster/lanes/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto dispatch_interval = 200ms;
// Long enough for a lane of events to finish its batch. After it, the lane is only fenced.
constexpr auto time_to_end_lanes = 5s;

std::uint64_t next_epoch(Database& database) {
  return database.ask("SELECT nextval('epochs')", {}).front().number<std::uint64_t>(0);
}

}  // namespace

class Dispatcher::Seated final : public PlacedLane {
 public:
  Seated(Dispatcher& dispatcher, std::string id) : dispatcher_(dispatcher), id_(std::move(id)) {}
  ~Seated() override { dispatcher_.unseat(id_); }

  EntityStatus status() const override { return dispatcher_.status(id_); }
  void tell(WakeReason reason) override { dispatcher_.tell(id_, reason); }
  void warn(const Problem& problem) override { dispatcher_.warn(id_, problem); }
  std::shared_ptr<Lane> fetch(Stop stop) override { return dispatcher_.fetch(id_, stop); }

 private:
  Dispatcher& dispatcher_;
  const std::string id_;
};

Dispatcher::Dispatcher(std::shared_ptr<ClusterSession> term, const std::string& pipeline,
                       PostgresStore& store, SavedClock& clock, KafkaJournal& journal,
                       Retention& retention, Capture& capture)
    : term_(std::move(term)),
      here_(term_->lease.id()),
      store_(store),
      retention_(retention),
      lead_{*term_, pipeline, next_epoch(term_->lease.database()), journal, capture, seating_},
      local_lanes_(*term_, pipeline, clock,
                   [this](const std::string& id, const LaneAssignment&) { return equip(id); }) {
  store_.write({R"(UPDATE claims SET duty = 0, epoch = nextval('epochs')
                   WHERE pipeline = $1 AND entity <> '' AND duty <> 0)"});
  line_ =
      term_->rpc.serve(capture_address(lead_.run), [this](const std::string& request, Stop stop) {
        return answer_capture_request(from_wire<CaptureRequest>(request), stop);
      });
  thread_ = std::jthread([this](Stop stop) { run(stop); });
}

std::unique_ptr<PlacedLane> Dispatcher::place(Entity entity, EntityRecord record,
                                              const LaneContext& context, bool is_vouched_for) {
  const std::string id = entity.id;
  store_.write({"UPDATE claims SET duty = nextval('epochs') WHERE pipeline = $1 AND entity = $4",
                R"(INSERT INTO claims (pipeline, entity, duty) SELECT $1, $4, nextval('epochs')
                   WHERE NOT EXISTS (SELECT FROM claims WHERE pipeline = $1 AND entity = $4))"},
               id);
  const postgres::Result row = term_->lease.database().ask(
      "SELECT seat, duty FROM claims WHERE pipeline = $1 AND entity = $2", {lead_.pipeline, id});

  hold_place(entity, record, context);
  LaneAssignment duty{.number = row.front().number<std::uint64_t>(1),
                      .table = entity.config.table,
                      .starts_with_copy = entity.config.start == Start::full_copy,
                      .is_vouched_for = is_vouched_for};
  EntityStatus status{.table = entity.config.table,
                      .target = entity.config.target,
                      .to = entity.to,
                      .resync_reason = record.resync_reason};
  const std::lock_guard lock(seating_.mutex);
  seating_.seats.emplace(id,
                         Seating::Seat{.entity = std::move(entity),
                                       .context = context,
                                       .share = share_of_seat(row.front().number<std::uint64_t>(0)),
                                       .duty = std::move(duty),
                                       .status = std::move(status)});
  return std::make_unique<Seated>(*this, id);
}

void Dispatcher::run(Stop stop) {
  log::set_pipeline(lead_.pipeline);
  std::optional<Problem> shown;
  while (!stop.stop_requested()) {
    const std::shared_ptr<const Membership> membership = term_->lease.membership();
    std::unique_lock lock(seating_.mutex);
    const std::set<std::string> busy = assign(*membership);
    const LaneAssignments own = seating_.duties_of(here_);
    const std::uint64_t plan = seating_.plan;
    const std::map<std::string, std::uint64_t> followed = seating_.followed;
    for (const std::string& hub : busy) seating_.followed.try_emplace(hub, 0);
    lock.unlock();

    for (const std::string& hub : busy) {
      if (hub != here_) links_.try_emplace(hub, lead_, hub);
    }
    std::vector<std::string> unlinked;
    for (const auto& [hub, link] : links_) {
      if (!busy.contains(hub) && (followed.at(hub) == plan || !membership->is_alive(hub)))
        unlinked.push_back(hub);
    }
    for (const std::string& hub : unlinked) links_.erase(hub);
    try {
      local_lanes_.follow(own);
      shown.reset();
    } catch (const std::exception& failure) {
      const Problem problem = problem_of(failure);
      if (term_->lease.is_valid() && std::exchange(shown, problem) != problem)
        log::warn("cluster", problem);
    }

    lock.lock();
    for (const std::string& hub : unlinked) seating_.followed.erase(hub);
    seating_.followed[here_] = plan;
    seating_.changed.notify_all();
    seating_.changed.wait_for(lock, stop, dispatch_interval, [&] { return seating_.plan != plan; });
  }
}

std::set<std::string> Dispatcher::assign(const Membership& membership) {
  std::set<std::string> busy;
  for (auto& [id, seat] : seating_.seats) {
    std::string hub = seat.fetchers > 0 ? here_ : membership.owner_of(seat.share);
    if (hub.empty()) hub = membership.is_alive(seat.hub) ? seat.hub : here_;
    if (!seat.is_woken || is_recalled_) hub.clear();
    if (!hub.empty()) busy.insert(hub);
    // A lane elsewhere may take a place at any moment, and tells of that only afterwards.
    if (hub != here_ && !seat.reported_hold && !retention_.checkpoint(id)) {
      retention_.pin(id, seat.entity.stream());
    }
    if (hub == seat.hub) continue;
    if (!seat.hub.empty()) seat.duty.is_vouched_for = false;
    seat.hub = hub;
    seat.reported_hold.reset();
    seat.show_between_lanes();
    ++seating_.plan;
    seating_.changed.notify_all();
  }
  return busy;
}

std::optional<LocalLanes::Equipment> Dispatcher::equip(const std::string& id) {
  const std::lock_guard lock(seating_.mutex);
  const auto seat = seating_.seats.find(id);
  if (seat == seating_.seats.end()) return std::nullopt;
  return LocalLanes::Equipment{seat->second.entity, seat->second.context};
}

std::string Dispatcher::answer_capture_request(const CaptureRequest& request, Stop stop) {
  if (!request.table) {
    lead_.capture.publish(stop);
  } else if (request.opened_as.empty()) {
    return to_wire(lead_.capture.issue_watermark(*request.table, stop));
  } else {
    lead_.capture.note_opened(*request.table, request.opened_as, stop);
  }
  return {};
}

EntityStatus Dispatcher::status(const std::string& id) {
  std::optional<EntityStatus> own = local_lanes_.status(id);
  const std::lock_guard lock(seating_.mutex);
  Seating::Seat& seat = seating_.seats.at(id);
  if (own && seat.hub == here_) seat.status = std::move(*own);
  return seat.status;
}

void Dispatcher::tell(const std::string& id, WakeReason reason) {
  local_lanes_.tell(id, reason);
  const std::lock_guard lock(seating_.mutex);
  Seating::Seat& seat = seating_.seats.at(id);
  const bool is_first = !std::exchange(seat.is_woken, true);
  if (seat.hub == here_) return;
  if (reason == WakeReason::reopen) ++seat.duty.reopenings;
  ++(is_first || reason == WakeReason::reopen ? seating_.plan : seating_.news);
  seating_.changed.notify_all();
}

void Dispatcher::warn(const std::string& id, const Problem& problem) {
  const std::lock_guard lock(seating_.mutex);
  seating_.seats.at(id).duty.warnings.push_back(problem);
  ++seating_.plan;
  seating_.changed.notify_all();
}

std::shared_ptr<Lane> Dispatcher::fetch(const std::string& id, Stop stop) {
  struct Fetched {
    std::shared_ptr<void> counted;
    std::shared_ptr<ClaimedLane> lane;
  };
  const auto count = [this, id](int change) {
    const std::lock_guard lock(seating_.mutex);
    Seating::Seat& seat = seating_.seats.at(id);
    seat.fetchers += change;
    if (seat.hub != here_) ++seating_.plan;
    seating_.changed.notify_all();
    return seat.duty.number;
  };
  const std::uint64_t duty = count(1);
  const auto fetched =
      std::make_shared<Fetched>(std::shared_ptr<void>(this, [count](void*) { count(-1); }));
  while (!(fetched->lane = local_lanes_.use(id, duty))) {
    if (!term_->lease.is_valid()) throw Error(fenced());
    sleep_for(5ms, stop);
  }
  return {fetched, &fetched->lane->lane()};
}

void Dispatcher::await_plan(std::unique_lock<std::mutex>& lock) {
  const std::uint64_t plan = seating_.plan;
  const auto follows = [&](const auto& entry) {
    return entry.second >= plan ||
           (entry.first != here_ && !term_->lease.membership()->is_alive(entry.first));
  };
  seating_.changed.notify_all();
  seating_.changed.wait_for(lock, term_->lease.lapsed(), time_to_end_lanes,
                            [&] { return std::ranges::all_of(seating_.followed, follows); });
}

void Dispatcher::unseat(const std::string& id) {
  std::unique_lock lock(seating_.mutex);
  seating_.seats.erase(id);
  if (is_recalled_) return;
  const std::uint64_t plan = ++seating_.plan;
  await_plan(lock);
  // One that runs here uses the caller's resources, so it must have ended whatever that takes.
  seating_.changed.wait(lock, [&] { return seating_.followed[here_] >= plan; });
  lock.unlock();
  try {
    store_.write({R"(UPDATE claims SET duty = 0, epoch = nextval('epochs')
                     WHERE pipeline = $1 AND entity = $4)"},
                 id);
  } catch (const std::exception& failure) {
    term_->lease.lapse(problem_of(failure));  // The lane may still change its record.
  }
}

void Dispatcher::recall() {
  std::unique_lock lock(seating_.mutex);
  if (std::exchange(is_recalled_, true)) return;
  assign({});
  await_plan(lock);
  lock.unlock();
  thread_ = {};
  links_.clear();
  line_.reset();
  local_lanes_.follow({});
}

}  // namespace rowtide::cluster
