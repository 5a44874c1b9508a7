#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "state/journal/kafka/topic_reader.h"

namespace rowtide::cluster {

// Capture, the journal and its retention, for lanes on a hub that does not lead their pipeline. It
// knows what the lead last told it, and reads the entries themselves from Kafka.
class RemoteCapture final : public CaptureClient, public JournalReader, public Pins {
 public:
  // What a assignment has changed.
  struct News {
    std::set<std::string> appended;
    bool has_passed_watermark = false;
    bool has_changed = false;  // See WakeReason.
  };

  // Reads throw Cancelled after `stop`.
  RemoteCapture(ClusterSession& term, const Assignment& first, std::stop_token stop);

  News take(const Assignment& assignment);
  std::optional<Offset> hold_of(const std::string& entity) const;

  void publish(Stop stop) override;
  void note_opened(const TableName& table, const std::string& digest, Stop stop) override;
  void wait_until_sole_reader(Stop stop) override;
  WatermarkId issue_watermark(const TableName& table, Stop stop) override;
  bool has_passed(WatermarkId watermark) const override;
  void wait_for(WatermarkId watermark, Stop stop) override;
  std::optional<Problem> problem() const override;
  std::string gap_reason() const override;

  std::string history() const override;
  Range range(std::string_view stream) const override;
  void read(std::string_view stream, Offset from, const Visitor& visit) override;

  // The lead hears of these later. Until then it keeps all that this hub could have seen.
  Offset pin(const std::string& entity, const std::string& stream) override;
  void hold(const std::string& entity, const std::string& stream, Offset checkpoint) override;
  void release(const std::string& entity) override;

 private:
  std::string ask_lead(const CaptureRequest& request, Stop stop);
  bool is_passed(WatermarkId watermark) const;
  void wait_until(const std::function<bool()>& is_done, Stop stop);
  Outline::Stream stream_named(std::string_view name) const;

  ClusterSession& term_;
  const std::string lead_;
  const std::uint64_t run_;
  TopicReader reader_;

  mutable std::mutex mutex_;
  std::condition_variable_any briefed_;
  Outline outline_;
  Capture::Progress progress_;
  std::map<std::string, Offset> holds_;
};

}  // namespace rowtide::cluster
