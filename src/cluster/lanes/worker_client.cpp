#include "cluster/lanes/worker_client.h"

#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto report_interval = 500ms;
// The least time between two messages about capture's progress, which bounds the load on the store.
constexpr auto assignment_gap = 10ms;

}  // namespace

LaneAssignments LaneTable::assignments_of(const std::string& hub) const {
  LaneAssignments assigned;
  for (const auto& [id, lane] : lanes) {
    if (lane.hub == hub) assigned.emplace(id, lane.assignment);
  }
  return assigned;
}

WorkerClient::WorkerClient(LaneTable& table, std::string hub)
    : table_(table), hub_(std::move(hub)), thread_([this](Stop stop) { run(stop); }) {}

void WorkerClient::run(Stop stop) {
  log::set_pipeline(table_.pipeline);
  while (!stop.stop_requested()) {
    auto pause = assignment_gap;
    try {
      send_assignment(stop);
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& failure) {
      has_sent_whole_ = false;
      pause = report_interval;
      show(problem_of(failure));
    }
    Lock lock(table_.mutex);
    table_.followed[hub_] = plan_;
    table_.changed.notify_all();
    table_.changed.wait_for(lock, stop, pause,
                            [&]() REQUIRES(table_.mutex) { return table_.plan != plan_; });
    table_.changed.wait_until(lock, stop, reports_due_, [&]() REQUIRES(table_.mutex) {
      return table_.plan != plan_ || table_.news != news_;
    });
  }
}

void WorkerClient::send_assignment(Stop stop) {
  Assignment assignment{.pipeline = table_.pipeline,
                        .run = table_.run,
                        .lead = table_.session->lease.id(),
                        .topic = table_.journal.topic(),
                        .is_whole = !has_sent_whole_,
                        .wants_reports = Clock::now() >= reports_due_};
  std::map<std::string, Offset> ends;
  {
    const Lock lock(table_.mutex);
    news_ = table_.news;
    if (std::exchange(plan_, table_.plan) != plan_ || assignment.is_whole) {
      assignment.lanes = table_.assignments_of(hub_);
    }
    for (const auto& [id, lane] : table_.lanes) {
      if (!assignment.wants_reports) break;
      if (lane.hub == hub_) ends[id] = table_.journal.range(lane.entity.stream()).end;
    }
  }
  // Progress is read before the outline, so that a passed watermark comes with all its entries.
  assignment.progress = table_.capture.progress();
  const Outline changes = table_.journal.outline_since(assignment.is_whole ? 0 : serial_);
  assignment.outline = pack_outline(changes);
  if (assignment.wants_reports) reports_due_ = Clock::now() + report_interval;

  const auto answer = from_wire<AssignmentReply>(
      table_.session->rpc.call(hub_, workers_address, to_wire(assignment), stop));
  has_sent_whole_ = !answer.needs_whole;
  serial_ = changes.serial;
  if (assignment.wants_reports) take_reports(answer, ends);
}

void WorkerClient::take_reports(const AssignmentReply& answer,
                                const std::map<std::string, Offset>& ends) {
  const Lock lock(table_.mutex);
  for (const auto& [id, end] : ends) {
    const auto found = table_.lanes.find(id);
    if (found == table_.lanes.end() || found->second.hub != hub_) continue;
    LaneTable::Entry& lane = found->second;
    if (!answer.reports.contains(id) ||
        answer.reports.at(id).assignment != lane.assignment.number) {
      lane.show_starting();
      continue;
    }
    const LaneReport& report = answer.reports.at(id);
    lane.status = report.status;
    if (std::exchange(lane.assignment.is_checked, false)) ++table_.plan;
    // If retention has released a lane that fell behind, the same old offset must not pin it again.
    if (std::exchange(lane.reported_hold, report.hold) == report.hold && report.hold) continue;
    // A lane with no pin may yet pin the stream's end as its hub knows it, so keep from there.
    lane.context.log->retention.hold(id, lane.entity.stream(), report.hold.value_or(end));
  }
}

void WorkerClient::show(const Problem& problem) {
  const Lock lock(table_.mutex);
  bool is_news = false;
  for (auto& [id, lane] : table_.lanes) {
    if (lane.hub != hub_) continue;
    is_news |= std::exchange(lane.status.problem, problem) != problem;
    lane.status.state = EntityStatus::State::error;
  }
  if (is_news) log::warn("cluster", problem);
}

}  // namespace rowtide::cluster
