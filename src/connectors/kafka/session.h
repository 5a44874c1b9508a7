#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "connectors/kafka/cluster.h"
#include "formats/debezium/format.h"
#include "sdk/event_target.h"

namespace rowtide::kafka {

// Debezium takes one snapshot of all its tables. This makes the copies that overlap in time look
// like one. Safe to use from several threads.
class SnapshotTracker {
 public:
  // Returns the notifications that are due, in order.
  std::vector<debezium::Notification> note(const std::string& owner, EventTarget::CopyStage stage);

  // The value of an event's `source.snapshot`. Call it once for each event.
  std::string_view mark(const std::string& owner, const Event& event);

 private:
  Mutex mutex_;
  std::set<std::string> unfinished_ GUARDED_BY(mutex_);  // The owners whose copies are due.
  std::set<std::string> unread_ GUARDED_BY(mutex_);      // Those whose last row is still to come.
  bool is_under_way_ GUARDED_BY(mutex_) = false;
  bool has_rows_ GUARDED_BY(mutex_) = false;
};

// The session borrows all three.
std::unique_ptr<EventSession> make_session(Cluster& cluster, const debezium::Format& format,
                                           SnapshotTracker& snapshot);

}  // namespace rowtide::kafka
