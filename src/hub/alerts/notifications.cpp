#include "hub/alerts/notifications.h"

#include <algorithm>
#include <utility>

namespace rowtide::hub {
namespace {

constexpr std::string_view notification_log = "notifications";
constexpr std::string_view namesake_collection = "namesakes";
constexpr std::size_t notifications_kept = 10'000;

}  // namespace

void to_json(Json& out, const Notification& notification) {
  out = {{"id", std::to_string(notification.id)}, {"time", to_text(notification.time)},
         {"kind", to_string(notification.kind)},  {"pipeline", notification.pipeline},
         {"entities", notification.entities},     {"problem", notification.problem}};
}

void from_json(const Json& in, Notification& notification) {
  notification = {.kind = in.at("kind"),
                  .pipeline = in.at("pipeline"),
                  .entities = in.at("entities"),
                  .problem = in.at("problem"),
                  .time = time_of(in.at("time"))};
}

std::string to_string(Notification::Kind kind) {
  return std::string(Notification::kind_names.at(static_cast<std::size_t>(kind)));
}

void from_json(const Json& in, Notification::Kind& kind) {
  const auto& names = Notification::kind_names;
  const auto* name = std::ranges::find(names, in.get<std::string>());
  kind = static_cast<Notification::Kind>(name - names.begin());
}

void Notifications::post(Notification notification) {
  notification.time = now();
  Json stored = notification;
  stored.erase("id");
  store_.append(notification_log, to_line(stored), notifications_kept);
  relay();
}

void Notifications::relay() {
  const std::uint64_t last = last_id();
  const Lock lock(mutex_);
  if (last <= last_relayed_) return;
  std::vector<Notification> unseen =
      read(last_relayed_, last + 1, SIZE_MAX, [](const Notification&) { return true; });
  std::ranges::reverse(unseen);
  for (const Notification& one : unseen) {
    for (const Listener* listener : listeners_) (*listener)(one);
  }
  last_relayed_ = last;
}

std::vector<Notification> Notifications::read(
    std::uint64_t after, std::uint64_t before, std::size_t limit,
    const std::function<bool(const Notification&)>& wanted) const {
  constexpr std::size_t page_size = 100;
  const std::map<std::string, std::uint64_t> aside = last_set_aside();
  std::vector<Notification> found;
  for (;;) {
    const auto page = store_.read(notification_log, before, page_size);
    for (const HubStore::Entry& entry : page) {
      if (entry.id <= after || found.size() == limit) return found;
      Notification notification = Json::parse(entry.value);
      before = notification.id = entry.id;
      const auto last = aside.find(notification.pipeline);
      if (last != aside.end() && entry.id <= last->second) notification.pipeline += " (deleted)";
      if (wanted(notification)) found.push_back(std::move(notification));
    }
    if (page.size() < page_size) return found;
  }
}

std::uint64_t Notifications::last_id() const {
  const auto last = store_.read(notification_log, HubStore::end_of_log, 1);
  return last.empty() ? 0 : last.front().id;
}

void Notifications::set_aside(const std::string& pipeline) {
  const auto last = read(0, HubStore::end_of_log, 1,
                         [&](const Notification& one) { return one.pipeline == pipeline; });
  if (last.empty()) return;
  for (const auto& [name, id] : last_set_aside()) {
    if (id + notifications_kept < last.front().id) store_.remove(namesake_collection, name);
  }
  store_.put(namesake_collection, pipeline, std::to_string(last.front().id));
}

std::map<std::string, std::uint64_t> Notifications::last_set_aside() const {
  std::map<std::string, std::uint64_t> ids;
  for (const auto& [name, id] : store_.list(namesake_collection)) ids[name] = Json::parse(id);
  return ids;
}

std::shared_ptr<void> Notifications::listen(Listener listener) {
  const auto forget = [this](Listener* own) {
    const std::unique_ptr<Listener> owned(own);
    const Lock lock(mutex_);
    std::erase(listeners_, own);
  };
  const std::shared_ptr<Listener> kept(new Listener(std::move(listener)), forget);
  const Lock lock(mutex_);
  listeners_.push_back(kept.get());
  return kept;
}

}  // namespace rowtide::hub
