#include "api/routes/event_feed.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "api/routes/job_views.h"
#include "api/routes/views.h"

namespace rowtide::api {
namespace {

// Notes `text` as sent. Returns whether it differs from what was sent before.
bool is_news(std::size_t& sent, const std::string& text) {
  const std::size_t hash = std::hash<std::string>()(text);
  return std::exchange(sent, hash) != hash;
}

}  // namespace

// How the pipelines stand, as JSON text that is made once for all clients.
struct EventFeed::Rendering {
  struct Watched {
    std::map<EntityKey, std::string> entities;
    std::map<std::string, std::string> jobs;
  };

  std::string pipelines;
  std::map<std::string, Watched> watched;
};

EventFeed::EventFeed(Supervisor& supervisor, hub::Notifications& notifications)
    : supervisor_(supervisor),
      listening_(notifications.listen([this](const hub::Notification& notification) {
        const std::string text = hub::to_line(notification);
        const Lock lock(mutex_);
        for (const Client& client : clients_) client.stream->send("notification", text);
      })),
      thread_([this](Stop stop) {
        while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
          const Lock lock(mutex_);
          clients_.remove_if([](const Client& client) { return !client.stream->is_open(); });
          if (clients_.empty()) continue;
          const Rendering rendering = render(clients_);
          for (Client& client : clients_) update(client, rendering);
        }
      }) {}

std::shared_ptr<http::EventStream> EventFeed::subscribe(const std::string& pipeline) {
  std::list<Client> added{{std::make_shared<http::EventStream>(), pipeline}};
  const Lock lock(mutex_);
  update(added.front(), render(added));
  clients_.splice(clients_.end(), added);
  return clients_.back().stream;
}

EventFeed::Rendering EventFeed::render(const std::list<Client>& clients) const {
  Rendering rendering;
  Json summaries = Json::array();
  for (const auto& pipeline : supervisor_.all()) {
    const Metrics metrics = pipeline->view.metrics();
    summaries.push_back(summary_view(*pipeline, metrics));
    if (std::ranges::count(clients, pipeline->stored.name(), &Client::pipeline) == 0) continue;
    Rendering::Watched& watched = rendering.watched[pipeline->stored.name()];
    for (const EntityMetrics& one : metrics.entities) {
      watched.entities[{one.status.table, one.status.target}] = entity_text(one);
    }
    for (const supervisor::Job& job : pipeline->view.recent_jobs()) {
      watched.jobs[job.id] = hub::to_line(job_summary_view(job));
    }
  }
  rendering.pipelines = hub::to_line({{"pipelines", summaries}});
  return rendering;
}

void EventFeed::update(Client& client, const Rendering& rendering) {
  if (is_news(client.pipelines, rendering.pipelines))
    client.stream->send("pipelines", rendering.pipelines);
  if (!rendering.watched.contains(client.pipeline)) return;
  const Rendering::Watched& watched = rendering.watched.at(client.pipeline);

  std::vector<absl::string_view> changed;
  for (const auto& [key, text] : watched.entities) {
    if (is_news(client.entities[key], text)) changed.emplace_back(text);
  }
  Json removed = Json::array();
  std::erase_if(client.entities, [&](const auto& entry) {
    const EntityKey& key = entry.first;
    if (watched.entities.contains(key)) return false;
    removed.push_back({{"table", to_string(key.table)}, {"target", key.target}});
    return true;
  });
  if (!changed.empty() || !removed.empty()) {
    client.stream->send(
        "entities", fmt::format(R"({{"changed":[{}],"removed":{}}})", absl::StrJoin(changed, ","),
                                hub::to_line(removed)));
  }

  std::erase_if(client.jobs,
                [&](const auto& entry) { return !watched.jobs.contains(entry.first); });
  for (const auto& [id, text] : watched.jobs) {
    if (is_news(client.jobs[id], text)) client.stream->send("job", text);
  }
}

}  // namespace rowtide::api
