#pragma once

#include <filesystem>
#include <memory>

#include "engine/lane/placement.h"
#include "sdk/write_clock.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// All that one pipeline keeps, and the right to run it. Nothing is created until it is asked for.
// Safe to call from several threads once store() and clock() have been called.
class PipelineState {
 public:
  virtual ~PipelineState() = default;

  virtual bool has_store() const = 0;
  virtual Store& store() = 0;
  // Whether commands in other processes can find the store, and so leave requests in it.
  virtual bool takes_requests() const = 0;

  // Takes the right to run the pipeline, until this object is destroyed or the process ends.
  // Returns false if another process has it.
  virtual bool try_lock() = 0;
  // The same, but throws Error "state.locked".
  virtual void lock() = 0;

  // These need the lock.
  // Throws if another process has taken it over, where that can happen.
  virtual void confirm_lock() {}
  virtual std::unique_ptr<Journal> open_journal() = 0;
  // `journal` is from open_journal(). It uses none of them before it is given a lane.
  virtual std::unique_ptr<Placement> open_placement(Journal& journal, Retention& retention,
                                                    Capture& capture) = 0;
  // Whether the lock was taken from a process that went silent, and may still hold the source's
  // log.
  virtual bool was_seized() const { return false; }
  virtual WriteClock& clock() = 0;
  virtual std::filesystem::path scratch() = 0;
  // Of a pipeline with `follow: false` that a command runs. A hub keeps that in its spec.
  virtual bool has_copied() const { return false; }
  virtual void note_copied() {}
  // Gives up the lock too.
  virtual void remove() = 0;
};

}  // namespace rowtide
