#include "connectors/kafka/session.h"

#include <optional>
#include <span>
#include <utility>

#include "formats/debezium/encoder.h"

namespace rowtide::kafka {
namespace {

// All of its writers send through one Sender, so that a commit waits for the records of them all.
class KafkaSession final : public EventSession {
 public:
  KafkaSession(Cluster& cluster, const debezium::Format& format, SnapshotTracker& snapshot)
      : cluster_(cluster), format_(format), snapshot_(snapshot) {}

  std::unique_ptr<EventWriter> open_writer(const TableMapping& mapping, Stop /*stop*/) override {
    sender();  // Settings that the producer refuses are reported here, and not at the first event.
    return std::make_unique<Writer>(*this, mapping);
  }

  std::vector<Problem> commit(Stop stop) override {
    if (sender_) with_sender([&](Producer::Sender& open) { open.flush(stop); });
    return {};
  }

 private:
  class Writer final : public EventWriter {
   public:
    Writer(KafkaSession& session, const TableMapping& mapping)
        : session_(session),
          owner_(mapping.owner),
          encoder_(debezium::make_encoder(session.format_, mapping)) {}

    Refill refill(std::size_t column) const override { return encoder_->refill(column); }

    void send(const Event& event, Stop stop) override {
      for (const debezium::Record& record : encode(event, session_.snapshot_.mark(owner_, event))) {
        session_.with_sender([&](Producer::Sender& open) {
          record.is_for_all_partitions ? open.broadcast(record, stop) : open.send(record, stop);
        });
      }
    }

    void rehearse(const Event& event) override { encode(event, "false"); }

   private:
    std::span<const debezium::Record> encode(const Event& event, std::string_view snapshot) {
      const auto records = encoder_->encode(event, snapshot);
      for (const debezium::Record& record : records) session_.sender().require_fit(record);
      return records;
    }

    KafkaSession& session_;
    const std::string owner_;
    const std::unique_ptr<debezium::Encoder> encoder_;
  };

  Producer::Sender& sender() { return sender_ ? *sender_ : sender_.emplace(cluster_.producer()); }

  // A Sender that has failed is dropped, so that the next write starts afresh.
  template <typename Work>
  void with_sender(const Work& work) {
    try {
      work(sender());
    } catch (const Error&) {
      sender_.reset();
      throw;
    }
  }

  Cluster& cluster_;
  const debezium::Format& format_;
  SnapshotTracker& snapshot_;
  std::optional<Producer::Sender> sender_;
};

}  // namespace

std::vector<debezium::Notification> SnapshotTracker::note(const std::string& owner,
                                                          EventTarget::CopyStage stage) {
  using enum EventTarget::CopyStage;
  const Lock lock(mutex_);
  std::vector<debezium::Notification> due;
  if (stage == completed || stage == withdrawn) {
    unfinished_.erase(owner);
    unread_.erase(owner);
  } else {
    unfinished_.insert(owner);
    unread_.insert(owner);
  }
  if (stage == started) {
    if (!std::exchange(is_under_way_, true)) due.push_back(debezium::Notification::started);
    due.push_back(debezium::Notification::in_progress);
  }
  if (stage == completed) due.push_back(debezium::Notification::table_scan_completed);
  if (stage == aborted && std::exchange(is_under_way_, false))
    due.push_back(debezium::Notification::aborted);
  if (unfinished_.empty()) {
    if (stage == completed) due.push_back(debezium::Notification::completed);
    is_under_way_ = false;
    has_rows_ = false;
  }
  return due;
}

std::string_view SnapshotTracker::mark(const std::string& owner, const Event& event) {
  if (event.action != Event::Action::read) return "false";
  if (!event.is_first && !event.is_last) return "true";
  const Lock lock(mutex_);
  const bool is_first_of_all = !std::exchange(has_rows_, true);
  if (!event.is_last) return is_first_of_all ? "first" : "first_in_data_collection";
  unread_.erase(owner);
  return unread_.empty() ? "last" : "last_in_data_collection";
}

std::unique_ptr<EventSession> make_session(Cluster& cluster, const debezium::Format& format,
                                           SnapshotTracker& snapshot) {
  return std::make_unique<KafkaSession>(cluster, format, snapshot);
}

}  // namespace rowtide::kafka
