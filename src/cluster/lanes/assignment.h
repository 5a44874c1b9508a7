#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/capture.h"
#include "engine/status.h"

// What a pipeline's lead and a hub that runs some of its lanes tell each other. Each message says
// how things stand and not what has happened, so the next one makes good any that is lost.

namespace rowtide::cluster {

inline constexpr const char* workers_address = "outposts";

// The order to run one entity's lane.
struct LaneAssignment {
  std::uint64_t number = 0;  // Only the entity's latest can take its claim.
  TableName table;
  bool starts_with_copy = false;  // Whatever the pipeline file says.
  bool is_vouched_for = false;    // See Lane.
  std::uint64_t reopenings = 0;   // How often it has been given WakeReason::reopen.
  std::vector<Problem> warnings;
};

using LaneAssignments = std::map<std::string, LaneAssignment>;  // By the entity's id.

struct Assignment {
  std::string pipeline;
  std::uint64_t run = 0;  // Rises each time that the pipeline is started.
  std::string lead;       // The hub's id.
  std::string topic;
  // A assignment that is not whole adds to the last, and leaves out duties that are the same.
  bool is_whole = false;
  std::optional<LaneAssignments> duties;
  std::string outline;  // Packed. It is from after `progress` was read.
  Capture::Progress progress;
  bool wants_reports = false;
};

struct LaneReport {
  std::uint64_t duty = 0;
  EntityStatus status;
  std::optional<Offset> hold;
};

struct AssignmentReply {
  bool needs_whole = false;
  std::map<std::string, LaneReport> reports;  // Of the lanes that are running.
};

// What a lane elsewhere asks of capture.
struct CaptureRequest {
  std::optional<TableName> table;  // Absent: publish.
  std::string opened_as;           // See CaptureClient::note_opened(). Empty: issue a watermark.
};

inline std::string capture_address(std::uint64_t run) { return "feed/" + std::to_string(run); }

}  // namespace rowtide::cluster
