#pragma once

#include <map>
#include <set>

#include "base/mutex.h"
#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "state/journal/kafka/topic_reader.h"

namespace rowtide::cluster {

// Capture, the journal and its retention, for lanes on a hub that does not lead their pipeline. It
// knows what the lead last told it, and reads the entries themselves from Kafka.
class RemoteCapture final : public CaptureClient, public JournalReader, public Pins {
 public:
  // What an Assignment has changed, and so which lanes to wake.
  struct Changes {
    std::set<std::string> appended;
    bool has_passed_watermark = false;
    bool has_changed = false;  // See WakeReason.
  };

  // Reads throw Cancelled after `stop`.
  RemoteCapture(ClusterSession& session, const Assignment& first, std::stop_token stop);

  // Applies a message from the lead.
  Changes take(const Assignment& assignment);
  std::optional<Offset> hold_of(const std::string& entity) const;

  void publish(const std::optional<TableName>& reloaded, Stop stop) override;
  void note_opened(const TableName& table, const std::string& digest, Stop stop) override;
  void wait_until_sole_reader(Stop stop) override;
  WatermarkId issue_watermark(const TableName& table, Stop stop) override;
  bool has_passed(WatermarkId watermark) const override;
  void wait_for(WatermarkId watermark, Stop stop) override;
  std::optional<Problem> problem() const override;
  std::string gap_reason() const override;

  std::string history() const override;
  Range range(std::string_view stream) const override;
  Cut horizon() const override;
  void read(std::string_view stream, Offset from, const Visitor& visit) override;

  // The lead learns of these from the next report. Until then it keeps every entry that this hub
  // could have seen.
  Offset pin(const std::string& entity, const std::string& stream) override;
  void hold(const std::string& entity, const std::string& stream, Offset checkpoint) override;
  void release(const std::string& entity) override;

 private:
  std::string ask_lead(const CaptureRequest& request, Stop stop);
  bool is_passed(WatermarkId watermark) const REQUIRES(mutex_);
  // Calls `is_done` under the lock.
  void wait_until(const std::function<bool()>& is_done, Stop stop);
  Outline::Stream stream_named(std::string_view name) const;

  ClusterSession& session_;
  const std::string lead_;
  const std::uint64_t run_;
  TopicReader reader_;

  mutable Mutex mutex_;
  ConditionVariable updated_;
  Outline outline_ GUARDED_BY(mutex_);
  // The streams that may have entries at the horizon. They are news again once it moves.
  std::set<std::string> in_open_cut_ GUARDED_BY(mutex_);
  Capture::Progress progress_ GUARDED_BY(mutex_);
  std::map<std::string, Offset> holds_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cluster
