#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/handle.h"
#include "base/mutex.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide {

// Makes the folder if it is missing, readable by our user alone, because it will hold users' rows.
// Throws Error.
std::filesystem::path make_private_folder(const std::filesystem::path& folder);

// One pipeline's state in a folder on this machine, which other pipelines may share.
class StateFolder final : public PipelineState {
 public:
  StateFolder(std::filesystem::path root, std::string pipeline);

  bool has_store() const override;
  Store& store() override;

  // Both throw Error "state.moved" after note_moved().
  bool try_lock() override;
  void lock() override;

  std::unique_ptr<Journal> open_journal() override;
  std::unique_ptr<Placement> open_placement(Journal& journal, Retention& retention,
                                            Capture& capture) override;
  WriteClock& clock() override;
  std::filesystem::path scratch() override;
  bool has_copied() const override;
  void note_copied() override;
  void remove() override;

  // Records that a cluster runs the pipeline from now on.
  void note_moved();

 private:
  std::filesystem::path lock_file() const;
  std::filesystem::path moved_note() const;
  std::filesystem::path own_folder() const;

  std::filesystem::path root_;
  std::string pipeline_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<SavedClock> clock_;
  Mutex lock_mutex_;
  File lock_ GUARDED_BY(lock_mutex_);
};

}  // namespace rowtide
