#include "cluster/lanes/link.h"

#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto report_interval = 500ms;
// News gathers this long, which bounds the load on the store.
constexpr auto assignment_gap = 10ms;

}  // namespace

Link::Link(Lead lead, std::string hub)
    : lead_(std::move(lead)), hub_(std::move(hub)), thread_([this](Stop stop) { run(stop); }) {}

void Link::run(Stop stop) {
  log::set_pipeline(lead_.pipeline);
  Seating& seating = lead_.seating;
  while (!stop.stop_requested()) {
    auto pause = assignment_gap;
    try {
      brief(stop);
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      is_briefed_ = false;
      pause = report_interval;
      show(problem_of(failure));
    }
    std::unique_lock lock(seating.mutex);
    seating.followed[hub_] = plan_;
    seating.changed.notify_all();
    seating.changed.wait_for(lock, stop, pause, [&] { return seating.plan != plan_; });
    seating.changed.wait_until(lock, stop, reports_due_,
                               [&] { return seating.plan != plan_ || seating.news != news_; });
  }
}

void Link::brief(Stop stop) {
  Assignment assignment{.pipeline = lead_.pipeline,
                        .run = lead_.run,
                        .lead = lead_.term.lease.id(),
                        .topic = lead_.journal.topic(),
                        .is_whole = !is_briefed_,
                        .wants_reports = Clock::now() >= reports_due_};
  std::map<std::string, Offset> ends;
  {
    const std::lock_guard lock(lead_.seating.mutex);
    news_ = lead_.seating.news;
    if (std::exchange(plan_, lead_.seating.plan) != plan_ || assignment.is_whole) {
      assignment.duties = lead_.seating.duties_of(hub_);
    }
    for (const auto& [id, seat] : lead_.seating.seats) {
      if (!assignment.wants_reports) break;
      if (seat.hub == hub_) ends[id] = lead_.journal.range(seat.entity.stream()).end;
    }
  }
  // In this order, a watermark that has passed comes with all the entries before it.
  assignment.progress = lead_.capture.progress();
  const Outline changes = lead_.journal.outline_since(assignment.is_whole ? 0 : serial_);
  assignment.outline = pack_outline(changes);
  if (assignment.wants_reports) reports_due_ = Clock::now() + report_interval;

  const auto answer = from_wire<AssignmentReply>(
      lead_.term.rpc.call(hub_, workers_address, to_wire(assignment), stop));
  is_briefed_ = !answer.needs_whole;
  serial_ = changes.serial;
  if (assignment.wants_reports) take_reports(answer, ends);
}

void Link::take_reports(const AssignmentReply& answer, const std::map<std::string, Offset>& ends) {
  const std::lock_guard lock(lead_.seating.mutex);
  for (const auto& [id, end] : ends) {
    const auto found = lead_.seating.seats.find(id);
    if (found == lead_.seating.seats.end() || found->second.hub != hub_) continue;
    Seating::Seat& seat = found->second;
    if (!answer.reports.contains(id) || answer.reports.at(id).duty != seat.duty.number) {
      seat.show_between_lanes();
      continue;
    }
    const LaneReport& report = answer.reports.at(id);
    seat.status = report.status;
    if (std::exchange(seat.duty.is_vouched_for, false)) ++lead_.seating.plan;
    // One that has been cut loose must stay so until it moves.
    if (std::exchange(seat.reported_hold, report.hold) == report.hold && report.hold) continue;
    // A lane with no place may take one at any end that its hub has heard of.
    seat.context.retention.hold(id, seat.entity.stream(), report.hold.value_or(end));
  }
}

void Link::show(const Problem& problem) {
  const std::lock_guard lock(lead_.seating.mutex);
  bool is_news = false;
  for (auto& [id, seat] : lead_.seating.seats) {
    if (seat.hub != hub_) continue;
    is_news |= std::exchange(seat.status.problem, problem) != problem;
    seat.status.state = EntityStatus::State::error;
  }
  if (is_news) log::warn("cluster", problem);
}

}  // namespace rowtide::cluster
