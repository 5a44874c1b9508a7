#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/events.h"

namespace rowtide::kafka {

// Debezium takes one snapshot of all its tables. This makes the copies that overlap in time look
// like one. Safe to use from several threads.
class CopyRound {
 public:
  // Returns the types of the notifications that are due, in order.
  std::vector<std::string> note(const std::string& owner, EventTarget::CopyStage stage);

  // The word for an event's `snapshot` field. Call it once for each.
  std::string_view mark(const std::string& owner, const Event& event);

 private:
  std::mutex mutex_;
  std::set<std::string> unfinished_;
  std::set<std::string> unread_;  // Those of them whose last row is still to come.
  bool is_under_way_ = false;
  bool has_rows_ = false;
};

}  // namespace rowtide::kafka
