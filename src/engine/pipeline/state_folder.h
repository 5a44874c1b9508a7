#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/handle.h"
#include "base/mutex.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide {

// Makes the folder if it is missing, readable by our user alone, because it will hold users' rows.
// Throws Error.
std::filesystem::path make_private_folder(const std::filesystem::path& folder);

// Readers see the old text or the new, whole. Only our user may read it. Throws Error.
void replace_file(const std::filesystem::path& file, const std::string& text);

// The pipelines that have state in this folder, in order.
std::vector<std::string> pipelines_of(const std::filesystem::path& root);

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

  const std::string& name() const { return pipeline_; }
  const std::filesystem::path& root() const { return root_; }
  // Whether some process has the lock. It creates nothing, and keeps no process from taking it.
  bool is_locked() const;
  // Null if there is none. It needs no lock, and must not be written to.
  std::unique_ptr<Journal> inspect_journal() const;
  // remove() deletes both.
  std::filesystem::path own_folder() const;
  std::filesystem::path status_file() const;

 private:
  std::filesystem::path lock_file() const;
  std::filesystem::path moved_note() const;

  std::filesystem::path root_;
  std::string pipeline_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<SavedClock> clock_;
  Mutex lock_mutex_;
  File lock_ GUARDED_BY(lock_mutex_);
};

}  // namespace rowtide
