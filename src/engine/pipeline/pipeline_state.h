#pragma once

#include <filesystem>
#include <memory>

#include "engine/lane/placement.h"
#include "sdk/target.h"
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

  // Takes the right to run the pipeline, until this object is destroyed or the process ends.
  // Returns false if another process has it.
  virtual bool try_lock() = 0;
  // Like try_lock(), but throws Error "state.locked".
  virtual void lock() = 0;

  // The rest need the lock.

  // Throws if another process has taken the lock over, as can happen in a cluster.
  virtual void confirm_lock() {}
  virtual std::unique_ptr<Journal> open_journal() = 0;
  // `journal` is from open_journal(). The placement uses no argument before it places a lane.
  virtual std::unique_ptr<Placement> open_placement(Journal& journal, Retention& retention,
                                                    Capture& capture) = 0;
  // Whether the lock was taken from a process that went silent, and may still hold the source's
  // log.
  virtual bool was_seized() const { return false; }
  virtual WriteClock& clock() = 0;
  virtual std::filesystem::path scratch() = 0;
  // Whether a command has finished the copy of a pipeline with `follow: false`. A hub records that
  // in the pipeline spec instead.
  virtual bool has_copied() const { return false; }
  virtual void note_copied() {}
  // Deletes the pipeline's state, and gives up the lock.
  virtual void remove() = 0;
};

}  // namespace rowtide
