#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/mutex.h"
#include "hub/hub.h"
#include "hub/pipelines/draft.h"
#include "hub/pipelines/pipeline_view.h"

namespace rowtide::supervisor {

// Makes a pipeline's changes, restarts and job starts happen one at a time. Unlike with a mutex, a
// wait can be stopped, which a job needs when the holder of the turn is cancelling that very job.
class Turns {
 public:
  enum class Status : std::uint8_t { open, moving, removed };

  struct End {
    void operator()(Turns* turns) const;
  };
  using Turn = std::unique_ptr<Turns, End>;

  explicit Turns(std::string pipeline) : pipeline_(std::move(pipeline)) {}

  // Once closed, it throws hub::Unavailable for `moving` and hub::NotFound for `removed`.
  Turn take(Stop stop);
  Turn take_even_if_closed(Stop stop);
  void close(Status reason);
  Status status() const;

 private:
  const std::string pipeline_;
  mutable Mutex mutex_;
  ConditionVariable ended_;
  bool is_taken_ GUARDED_BY(mutex_) = false;
  Status status_ GUARDED_BY(mutex_) = Status::open;
};

// What a hub stores of one pipeline: its spec, and the engine's state. Drafts are loaded from it.
class StoredPipeline {
 public:
  // `view` knows which tables the pipeline's wildcards have matched.
  StoredPipeline(PipelineSpec spec, hub::Hub& hub, LoadContext context, PipelineView& view);

  const std::string& name() const { return name_; }
  std::shared_ptr<const PipelineSpec> spec() const;
  PipelineState& state() const { return *state_; }
  Turns& turns() { return turns_; }

  // Throws if the spec does not load, as when an allowance has been withdrawn.
  Draft draft() const { return draft_of(*spec()); }
  std::optional<Draft> draft_if_loadable() const;
  // The pipeline as it would be with another file. See require_revision().
  Draft draft_with(Submission submission, std::optional<std::uint64_t> revision) const;
  // Loads only its source and targets, which is far less work than a draft.
  Loaded connections() const;

  // Throws hub::Conflict if `after` would share what another pipeline has. See namesakes.h.
  void require_no_namesake(const Draft* before, const Draft& after) const;

  // The caller of these two holds the turn.
  void save(PipelineSpec spec);
  void remove();

 private:
  LoadPolicy policy() const { return {context_, hub::load_allowances(*hub_.store)}; }
  Draft draft_of(PipelineSpec spec) const;

  const std::string name_;
  hub::Hub& hub_;
  const LoadContext context_;
  PipelineView& view_;
  const std::unique_ptr<PipelineState> state_;
  Turns turns_{name_};
  mutable Mutex mutex_;
  std::shared_ptr<const PipelineSpec> spec_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::supervisor
