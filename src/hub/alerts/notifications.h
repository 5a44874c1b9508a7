#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "hub/json.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// An event that the hub's users should hear of.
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

// The stored log of notifications, and the listeners in this process. Safe to call from several
// threads.
class Notifications {
 public:
  using Listener = std::function<void(const Notification&)>;

  explicit Notifications(HubStore& store) : store_(store), last_relayed_(last_id()) {}

  // Stores the notification and passes it to the listeners. Faults that show in a PipelineReport
  // need no call, since the Watcher posts them.
  void post(Notification notification);
  // Passes the listeners the notifications that they have not had, such as those of other hubs.
  void relay();
  // Up to `limit` notifications that `wanted` accepts, with ids between `after` and `before`, the
  // newest first.
  std::vector<Notification> read(std::uint64_t after, std::uint64_t before, std::size_t limit,
                                 const std::function<bool(const Notification&)>& wanted) const;
  // Zero if there is none.
  std::uint64_t last_id() const;

  // For a new pipeline. The notifications that have its name so far are of a deleted one, and are
  // read from now on with the name "NAME (deleted)".
  void set_aside(const std::string& pipeline);
  // The last id that was set aside, for each pipeline that has had a namesake with notifications.
  std::map<std::string, std::uint64_t> last_set_aside() const;

  // `listener` gets each new notification until the result is destroyed. It must not block.
  [[nodiscard]] std::shared_ptr<void> listen(Listener listener);

 private:
  HubStore& store_;
  Mutex mutex_;
  std::uint64_t last_relayed_ GUARDED_BY(mutex_);  // The last that the listeners were given.
  std::vector<const Listener*> listeners_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::hub
