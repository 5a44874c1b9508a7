#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/mutex.h"
#include "clients/http/event_stream.h"
#include "hub/alerts/notifications.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api {

// Sends each client how things stand, and then once a second whatever has changed.
class EventFeed {
 public:
  EventFeed(supervisor::Supervisor& supervisor, hub::Notifications& notifications);

  // With a `pipeline`, the client also hears of its entities and jobs.
  std::shared_ptr<http::EventStream> subscribe(const std::string& pipeline);

 private:
  struct Rendering;

  struct Client {
    std::shared_ptr<http::EventStream> stream;
    std::string pipeline;
    // Hashes of what it has been sent.
    std::size_t pipelines = 0;
    std::map<EntityKey, std::size_t> entities;
    std::map<std::string, std::size_t> jobs;
  };

  Rendering render(const std::list<Client>& clients) const;
  static void update(Client& client, const Rendering& rendering);

  supervisor::Supervisor& supervisor_;
  Mutex mutex_;
  std::list<Client> clients_ GUARDED_BY(mutex_);
  std::shared_ptr<void> listening_;
  std::jthread thread_;
};

}  // namespace rowtide::api
