#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/capture.h"
#include "engine/status.h"

// What a pipeline's lead and a hub that runs some of its lanes tell each other. A message gives the
// present state and not an event, so the next message makes up for one that is lost.

namespace rowtide::cluster {

inline constexpr const char* workers_address = "workers";

// Tells a hub to run one entity's lane.
struct LaneAssignment {
  std::uint64_t number = 0;  // Only the entity's latest assignment can take the lane's claim.
  TableName table;
  bool starts_with_copy = false;  // Overrides the entity's `start` setting.
  bool is_checked = false;        // See Lane.
  std::uint64_t reopenings = 0;   // How often the lane has been told to reopen.
  std::vector<Problem> warnings;
};

using LaneAssignments = std::map<std::string, LaneAssignment>;  // By the entity's id.

// From the lead: the lanes that a hub should run, and how far capture and the journal have got.
struct Assignment {
  std::string pipeline;
  std::uint64_t run = 0;  // Rises each time that the pipeline is started.
  std::string lead;       // The hub's id.
  std::string topic;
  // If false, `outline` has only what changed since the last message.
  bool is_whole = false;
  std::optional<LaneAssignments> lanes;  // Absent if they have not changed.
  std::string outline;  // Packed. Read after `progress`, so it covers those watermarks.
  Capture::Progress progress;
  bool wants_reports = false;
};

struct LaneReport {
  std::uint64_t assignment = 0;  // LaneAssignment::number.
  EntityStatus status;
  std::optional<Offset> hold;  // The first journal entry that the lane still needs.
};

struct AssignmentReply {
  bool needs_whole = false;                   // The hub has no earlier message to add to.
  std::map<std::string, LaneReport> reports;  // Of the lanes that are running.
};

// What a lane on another hub asks of the lead's capture.
struct CaptureRequest {
  std::optional<TableName> table;     // Absent: publish.
  std::string opened_as;              // See CaptureClient::note_opened(). Empty: issue a watermark.
  std::optional<TableName> reloaded;  // See CaptureClient::publish().
};

inline std::string capture_address(std::uint64_t run) { return "capture/" + std::to_string(run); }

}  // namespace rowtide::cluster
