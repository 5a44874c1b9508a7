#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "cluster/journal/topic_reader.h"
#include "cluster/lanes/briefing.h"
#include "cluster/term.h"

namespace rowtide::cluster {

// Capture, the journal and its retention, for lanes on a hub that does not lead their pipeline. It
// knows what the lead last told it, and reads the entries themselves from Kafka.
class Relay final : public Feed, public JournalReader, public Pins {
 public:
  // What a briefing has changed.
  struct News {
    std::set<std::string> appended;
    bool has_passed_ticket = false;
    bool has_changed = false;  // See Cue.
  };

  // Reads throw Cancelled after `stop`.
  Relay(Term& term, const Briefing& first, std::stop_token stop);

  News take(const Briefing& briefing);
  std::optional<Offset> hold_of(const std::string& entity) const;

  void publish(Stop stop) override;
  void note_opened(const TableName& table, const std::string& digest, Stop stop) override;
  void wait_until_sole_reader(Stop stop) override;
  Ticket issue_ticket(const TableName& table, Stop stop) override;
  bool has_passed(Ticket ticket) const override;
  void wait_for(Ticket ticket, Stop stop) override;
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
  std::string ask_lead(const FeedRequest& request, Stop stop);
  bool is_passed(Ticket ticket) const;
  void wait_until(const std::function<bool()>& is_done, Stop stop);
  Outline::Stream stream_named(std::string_view name) const;

  Term& term_;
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
