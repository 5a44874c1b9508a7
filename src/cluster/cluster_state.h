#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "cluster/membership/cluster_session.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide::cluster {

// The name of a pipeline's topic, which it is given now if it has none. Each life of a pipeline has
// another, since Kafka deletes a topic only some time after it has said so.
std::string journal_topic(Database& database, PostgresStore& store, const std::string& pipeline);

// One pipeline's state in a cluster, where its lock is the claim to lead it. It takes that claim
// once at most.
class ClusterState final : public PipelineState {
 public:
  // `current_term` throws Error while the hub has none.
  ClusterState(Database& database, std::string pipeline, std::filesystem::path scratch,
               std::function<std::shared_ptr<ClusterSession>()> current_term);

  void adopt(std::shared_ptr<ClusterSession> term, std::unique_ptr<Claim> claim);
  // Even one that no longer holds.
  bool has_claim() const;
  bool leads() const;
  // Breaks off all waiting for Kafka, for good.
  void interrupt() { interrupted_.request_stop(); }
  // Nothing may be running.
  void give_up();

  bool has_store() const override { return true; }
  Store& store() override { return store_; }
  bool takes_requests() const override { return false; }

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
    std::shared_ptr<ClusterSession> term;
    std::unique_ptr<Claim> claim;
  };

  // Throws Error "cluster.fenced" if it has none.
  std::shared_ptr<const Held> held() const;

  Database& database_;
  const std::string pipeline_;
  const std::filesystem::path scratch_;
  const std::function<std::shared_ptr<ClusterSession>()> current_term_;
  PostgresStore store_;
  SavedClock clock_;
  std::stop_source interrupted_;

  mutable std::mutex mutex_;
  std::optional<std::stop_callback<std::function<void()>>> on_lapse_;
  std::shared_ptr<const Held> held_;
};

}  // namespace rowtide::cluster
