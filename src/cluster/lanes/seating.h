#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "cluster/lanes/assignment.h"
#include "engine/entity.h"
#include "engine/lane/lane_context.h"

namespace rowtide::cluster {

// Where a lead wants each of its pipeline's lanes, and what it has heard of them. The Dispatcher
// and its Links share it, under its mutex.
struct Seating {
  struct Seat {
    void show_between_lanes() {
      status.state = EntityStatus::State::hold;
      status.reason = "starting";
      status.problem.reset();
    }

    Entity entity;
    LaneContext context;
    int share = 0;
    LaneAssignment duty;
    std::string hub;  // Empty until it has been woken.
    bool is_woken = false;
    int fetchers = 0;  // Jobs that need it on the lead.
    EntityStatus status;
    std::optional<Offset> reported_hold;
  };

  LaneAssignments duties_of(const std::string& hub) const {
    LaneAssignments duties;
    for (const auto& [id, seat] : seats) {
      if (seat.hub == hub) duties.emplace(id, seat.duty);
    }
    return duties;
  }

  std::mutex mutex;
  std::condition_variable_any changed;
  std::map<std::string, Seat> seats;
  std::uint64_t plan = 0;  // Rises when any hub's duties may have changed.
  std::uint64_t news = 0;  // Rises when capture has something to tell.
  // The last plan that each hub is known to follow, or to have failed to hear.
  std::map<std::string, std::uint64_t> followed;
};

}  // namespace rowtide::cluster
