#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "api/server/schema.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

struct Notification {
  enum class Kind : std::uint8_t {
    error,
    warning,
    recovery,
    schema_change,
    lag,
    journal,
    schedule
  };
  static constexpr std::array<std::string_view, 7> kind_names{
      "error", "warning", "recovery", "schema_change", "lag", "journal", "schedule"};

  Kind kind = Kind::warning;
  std::string pipeline;
  std::vector<std::string> entities;  // As "public.orders -> mirror". None: the whole pipeline.
  Problem problem;

  // Set when it is posted.
  std::uint64_t id = 0;
  Time time;
};

void to_json(Json& out, const Notification& notification);
void from_json(const Json& in, Notification& notification);
std::string to_string(Notification::Kind kind);
void from_json(const Json& in, Notification::Kind& kind);

Schema notification_kind_schema();
Schema notification_schema();

// The log of what people should know. Safe to call from several threads.
class Notifications {
 public:
  using Listener = std::function<void(const Notification&)>;

  explicit Notifications(HubStore& store) : store_(store), told_(last_id()) {}

  // Stores it and tells the listeners. What shows in a PipelineReport is posted by the Watcher.
  void post(Notification notification);
  // Tells them of those that other hubs have posted.
  void relay();
  // Up to `limit` that `wanted` accepts, with ids between `after` and `before`, the newest first.
  std::vector<Notification> read(std::uint64_t after, std::uint64_t before, std::size_t limit,
                                 const std::function<bool(const Notification&)>& wanted) const;
  // Zero if there is none.
  std::uint64_t last_id() const;

  // `listener` hears of each new one until the result is destroyed. It must not block.
  [[nodiscard]] std::shared_ptr<void> listen(Listener listener);

 private:
  HubStore& store_;
  std::mutex mutex_;
  std::uint64_t told_;
  std::vector<const Listener*> listeners_;
};

}  // namespace rowtide::hub
