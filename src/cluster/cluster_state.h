#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/mutex.h"
#include "cluster/membership/cluster_session.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide::cluster {

// The name of the topic that holds a pipeline's journal. Chooses and saves one if there is none. A
// pipeline that is dropped and made again gets a new name, because Kafka deletes topics lazily.
std::string journal_topic(Database& database, PostgresStore& store, const std::string& pipeline);

// One pipeline's state in a cluster, where the pipeline's lock is the claim to lead it. An object
// takes that claim at most once: after give_up(), the hub makes a new one.
class ClusterState final : public PipelineState {
 public:
  // `current_session` throws Error while the hub is out of the cluster.
  ClusterState(Database& database, std::string pipeline, std::filesystem::path scratch,
               std::function<std::shared_ptr<ClusterSession>()> current_session);

  // Takes ownership of a claim that the caller has won.
  void adopt(std::shared_ptr<ClusterSession> session, std::unique_ptr<Claim> claim);
  // True even if the claim has since been lost. leads() tells whether it is still valid.
  bool has_claim() const;
  bool leads() const;
  // Cancels every present and future wait for Kafka.
  void interrupt() { interrupted_.request_stop(); }
  // Releases the claim. The pipeline must have stopped.
  void give_up();

  bool has_store() const override { return true; }
  Store& store() override { return store_; }

  bool try_lock() override;
  void lock() override;

  void confirm_lock() override;
  std::unique_ptr<Journal> open_journal() override;
  std::unique_ptr<Placement> open_placement(Journal& journal, Retention& retention,
                                            Capture& capture) override;
  bool was_seized() const override;
  WriteClock& clock() override { return clock_; }
  std::filesystem::path scratch() override { return scratch_; }
  // Keeps the claim, since the hub may start the pipeline anew.
  void remove() override;

 private:
  struct Held {
    std::shared_ptr<ClusterSession> session;
    std::unique_ptr<Claim> claim;
  };

  // Throws Error "cluster.fenced" if there is no claim.
  std::shared_ptr<const Held> held() const;

  Database& database_;
  const std::string pipeline_;
  const std::filesystem::path scratch_;
  const std::function<std::shared_ptr<ClusterSession>()> current_session_;
  PostgresStore store_;
  SavedClock clock_;
  std::stop_source interrupted_;

  mutable Mutex mutex_;
  std::optional<std::stop_callback<std::function<void()>>> on_lapse_ GUARDED_BY(mutex_);
  std::shared_ptr<const Held> held_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cluster
