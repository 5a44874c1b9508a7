#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/backoff.h"
#include "base/mutex.h"
#include "config/pipeline.h"
#include "engine/capture/capture_client.h"
#include "engine/capture/change_buffer.h"
#include "engine/capture/retention.h"
#include "engine/capture/source_monitor.h"
#include "engine/redaction/redactor.h"
#include "sdk/source.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// The pipeline's hold on its source's log, as saved. With no journal, it lacks LogHold::reached.
LogHold saved_hold(Store& store, Journal* journal = nullptr);

// Reads the source's log once for the whole pipeline and appends it to the journal. Only what is
// in the journal is confirmed to the source. Safe to call from several threads.
class Capture final : public CaptureClient {
 public:
  // The state from which a CaptureClient in another process gives the same answers as this one.
  struct Progress {
    bool has_read = false;
    std::optional<Problem> problem;
    std::string gap_reason;
    WatermarkId issued = 0;
    std::vector<WatermarkId> waiting;  // Issued and not yet passed, in order.
  };

  // Hears of what lanes must react to. Called on the thread of run().
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void appended(const TableName& table) = 0;
    // Comes after appended() for all entries below the journal's new horizon.
    virtual void advanced(Cut horizon) = 0;
    virtual void passed_watermark() = 0;
    // problem() or the journal's history has changed.
    virtual void changed() = 0;
    // The journal is full, and no longer keeps the entries that this entity has yet to apply.
    virtual void lost_place(const std::string& entity) = 0;
  };

  Capture(Source& source, Store& store, SourceMonitor& monitor, Journal& journal,
          Retention& retention, PipelineConfig::Journal limits, RetryPolicy retry,
          Listener& listener);

  // Adds or revises an entity, before its lane runs. If it `needs_changes`, capture follows its
  // table from before any later watermark passes. Does not publish.
  void set_entity(const Entity& entity, const std::optional<EntityRecord>& record,
                  bool needs_changes);
  Redactor& redactor() { return redactor_; }
  // The tables that capture follows.
  std::vector<TableName> tables() const;
  // See ChangeLog::publish(). Does not publish.
  void note_reloaded(const TableName& table);

  void publish(const std::optional<TableName>& reloaded, Stop stop) override;
  void publish(Stop stop) { publish(std::nullopt, stop); }
  // Whether the last publish() failed, or left out a table that was locked.
  bool owes_publishing() const { return owes_publishing_; }
  // Throws if the settings name another reader's replication slot. Call it before any use of the
  // slot.
  void claim(Stop stop);
  // Publishes, and starts a new history from now.
  void attach(Stop stop);
  // What attach() is waiting for, if it has to.
  std::optional<Problem> wait() const;

  // Reads the log, and connects again after a failure. Returns when stopped, or on giving up: past
  // the limit of retries, or at a StaleOffset.
  void run(Stop stop);
  // Returns the problem that made run() give up.
  Problem wait_until_given_up(Stop stop);

  // Tables that lanes have opened, each with the digest of the version that was opened.
  using OpenedTables = std::set<std::pair<TableName, std::string>>;
  void note_opened(const TableName& table, const std::string& digest, Stop stop) override;
  // Returns what note_opened() has been told since the last call.
  OpenedTables take_opened();

  void wait_until_sole_reader(Stop stop) override;
  WatermarkId issue_watermark(const TableName& table, Stop stop) override;
  bool has_passed(WatermarkId watermark) const override;
  void wait_for(WatermarkId watermark, Stop stop) override;
  std::optional<Problem> problem() const override;
  std::string gap_reason() const override;
  Progress progress() const;

 private:
  void follow(Stop stop);
  struct Reading;
  std::size_t append(Reading& reading, Stop stop);
  void announce(Reading& reading, const ChangeBuffer::Taken& taken, bool is_closed);
  void make_room(Stop stop);
  Problem journal_full() const;
  void wait_to_retry(const Problem& problem, Stop stop);
  void give_up(const Problem& problem);
  void pass(std::span<const std::string> tokens);
  void set_problem(std::optional<Problem> problem);

  Source& source_;
  SourceMonitor& monitor_;
  Store& store_;
  Journal& journal_;
  Retention& retention_;
  const PipelineConfig::Journal limits_;
  Listener& listener_;
  const std::string token_prefix_;  // Tells our watermarks from those of earlier processes.
  Backoff backoff_;
  Redactor redactor_;

  // These belong to the thread of run(). A stream that fails twice at one position may be failing
  // on the change there. It is then stuck, and counts as working only once it gets past that
  // position.
  bool has_appended_ = false;  // Since the last failure.
  std::optional<Position> failed_at_;
  bool is_stuck_ = false;
  // How far the journal may pass its limit. A transaction that is applied whole cannot leave it
  // until all of it is there, however large it is.
  std::uint64_t allowance_ = 0;
  std::atomic<bool> feeds_transactions_ = false;  // Some entity applies transactions whole.

  Mutex publishing_;  // Makes calls of publish() take turns.
  std::atomic<bool> owes_publishing_ = false;
  mutable Mutex mutex_;
  ConditionVariable progressed_;
  std::vector<TableName> tables_ GUARDED_BY(mutex_);
  std::set<TableName> followed_ GUARDED_BY(mutex_);  // The same as `tables_`.
  std::set<TableName> reloaded_ GUARDED_BY(mutex_);
  OpenedTables opened_ GUARDED_BY(mutex_);
  WatermarkId issued_ GUARDED_BY(mutex_) = 0;
  std::map<WatermarkId, TableName> waiting_
      GUARDED_BY(mutex_);  // The watermarks that have yet to pass.
  std::optional<Problem> problem_ GUARDED_BY(mutex_);
  std::optional<Problem> wait_ GUARDED_BY(mutex_);
  bool has_read_ GUARDED_BY(mutex_) = false;  // Whether a stream has been opened in this process.
  bool has_given_up_ GUARDED_BY(mutex_) = false;
  std::string gap_reason_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
