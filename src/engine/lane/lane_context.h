#pragma once

#include <filesystem>
#include <optional>

#include "engine/capture/capture_client.h"
#include "engine/capture/retention.h"
#include "engine/lane/permit.h"
#include "engine/lane/target_resources.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// The source's changes, as a lane reaches them. In a cluster these may stand for another hub's.
struct LogAccess {
  JournalReader& journal;
  Pins& retention;
  CaptureClient& capture;
};

// What a lane shares with the others of its pipeline and its target.
struct LaneContext {
  Store& store;
  TargetResources& resources;
  const std::filesystem::path& scratch;
  std::optional<LogAccess> log;  // Absent for an offline lane.
  Permit* permit = nullptr;      // Null if it needs none.
};

}  // namespace rowtide
