#pragma once

#include <cstdint>
#include <memory>

#include "base/stop.h"
#include "engine/entity.h"
#include "engine/status.h"

namespace rowtide {

class Capture;
class Lane;
class Retention;
struct LaneContext;

// What a lane is woken for.
enum class WakeReason : std::uint8_t {
  appended,  // Its table has new entries. A new lane sleeps until this comes.
  changed,   // Capture's problem or the journal's history is now another.
  reopen,    // It should read its table's catalog and its quarantine again.
};

// An entity's lane, wherever it runs. Destroying it ends the lane as a crash would. Safe to call
// from several threads.
class PlacedLane {
 public:
  virtual ~PlacedLane() = default;

  // These never wait.
  virtual EntityStatus status() const = 0;
  virtual void tell(WakeReason reason) = 0;
  virtual void warn(const Problem& problem) = 0;

  // Brings the lane into this process, as a job needs, and keeps it here until the result is
  // destroyed.
  virtual std::shared_ptr<Lane> fetch(Stop stop) = 0;
};

// Decides in which process each of a running pipeline's lanes runs. It outlives the lanes.
class Placement {
 public:
  virtual ~Placement() = default;

  // `record` is as it is saved, or blank. See Lane for the rest.
  virtual std::unique_ptr<PlacedLane> place(Entity entity, EntityRecord record,
                                            const LaneContext& context, bool is_checked) = 0;
  // Ends the lanes that run elsewhere, all at once.
  virtual void recall() {}
  // Capture has moved the horizon or passed a watermark, which lanes elsewhere must learn.
  virtual void note_progress() {}

  // Whether a lane may yet have to go back before its checkpoint, as after a hub was lost. The
  // journal is not trimmed meanwhile.
  virtual bool may_replay() const { return false; }
};

// Runs every lane in this process.
std::unique_ptr<Placement> local_placement();

}  // namespace rowtide
