#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/backoff.h"
#include "config/pipeline.h"
#include "engine/capture/capture_client.h"
#include "engine/capture/change_buffer.h"
#include "engine/capture/retention.h"
#include "engine/capture/source_guard.h"
#include "engine/redaction/redactor.h"
#include "sdk/source.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// Reads the source's log once for the whole pipeline and appends it to the journal. Only what is
// in the journal is confirmed to the source. Safe to call from several threads.
class Capture final : public CaptureClient {
 public:
  // All that a CaptureClient in another process needs to answer as this one would.
  struct Progress {
    bool has_read = false;
    std::optional<Problem> problem;
    std::string gap_reason;
    WatermarkId issued = 0;
    std::vector<WatermarkId> waiting;  // In order.
  };

  // Called on the thread of run().
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void appended(const TableName& table) = 0;
    virtual void passed_watermark() = 0;
    // problem() or the journal's history is now another.
    virtual void changed() = 0;
    virtual void cut_loose(const std::string& entity) = 0;
  };

  Capture(Source& source, Store& store, SourceGuard& guard, Journal& journal, Retention& retention,
          PipelineConfig::Journal limits, RetryPolicy retry, Listener& listener);

  // Adds or revises an entity, before its lane runs. If it `needs_changes`, its table is followed.
  // Takes effect before any later watermark passes. Does not publish.
  void serve(const Entity& entity, const std::optional<EntityRecord>& record, bool needs_changes);
  // See Redactor.
  void observe(const std::map<TableName, TableSchema>& catalog) { redactor_.observe(catalog); }
  std::vector<TableName> tables() const;
  void publish(Stop stop) override;
  // Whether the last publish() failed, or left out a table that was locked.
  bool owes_publishing() const { return owes_publishing_; }
  // Throws if the settings now name another reader's hold on the log. Comes before any use of it.
  void claim(Stop stop);
  // Publishes, and starts a new history from now.
  void attach(Stop stop);

  // Connects again after a failure. Returns when stopped, or when it gives up: past the limit of
  // retries, or at a stale offset that the source is set not to pass.
  void run(Stop stop);
  // Returns why.
  Problem wait_until_given_up(Stop stop);

  using Openings = std::set<std::pair<TableName, std::string>>;
  void note_opened(const TableName& table, const std::string& digest, Stop stop) override;
  // Those since the last call.
  Openings take_openings();

  void wait_until_sole_reader(Stop stop) override;
  WatermarkId issue_watermark(const TableName& table, Stop stop) override;
  bool has_passed(WatermarkId watermark) const override;
  void wait_for(WatermarkId watermark, Stop stop) override;
  std::optional<Problem> problem() const override;
  std::string gap_reason() const override;
  Progress progress() const;

 private:
  void follow(Stop stop);
  void append(ChangeBuffer& buffer, ChangeStream& stream, std::span<const TableName> followed,
              Stop stop);
  void make_room(Stop stop);
  Problem journal_full() const;
  // Returns false if it gives up.
  bool wait_to_retry(const Problem& problem, Stop stop);
  void pass(WatermarkId watermark);
  void set_problem(std::optional<Problem> problem);

  Source& source_;
  SourceGuard& guard_;
  Store& store_;
  Journal& journal_;
  Retention& retention_;
  const PipelineConfig::Journal limits_;
  Listener& listener_;
  const std::string token_prefix_;  // Tells our watermarks from those of earlier processes.
  Backoff backoff_;
  Redactor redactor_;

  // These belong to the thread of run(). A stream that fails twice at one place may be failing on
  // what lies there, so then only getting past that place shows that it works.
  bool has_appended_ = false;  // Since the last failure.
  std::optional<Position> failed_at_;
  bool is_stuck_ = false;

  std::mutex publishing_;
  std::atomic<bool> owes_publishing_ = false;
  mutable std::mutex mutex_;
  std::condition_variable_any progressed_;
  std::vector<TableName> tables_;
  Openings openings_;
  WatermarkId issued_ = 0;
  std::map<WatermarkId, TableName> waiting_;  // Those that have yet to pass.
  std::optional<Problem> problem_;
  bool has_read_ = false;  // Written only by the thread of run().
  bool has_given_up_ = false;
  std::string gap_reason_;
};

}  // namespace rowtide
