#include "api/server/serving.h"

#include <optional>
#include <thread>

#include "api/console/console_files.h"
#include "api/routes/routes.h"
#include "api/server/gateway.h"
#include "base/log.h"
#include "hub/alerts/alarms.h"
#include "hub/auth/setup_link.h"
#include "hub/metrics/metrics.h"

namespace rowtide::api {
namespace {

constexpr std::chrono::seconds watch_interval{2};

void add_monitoring_routes(Offer& offer, hub::HubStore& store) {
  offer.routes.push_back({.id = "get_health",
                          .method = "GET",
                          .path = "/healthz",
                          .tag = "Hub",
                          .summary = "Whether the hub answers and can read its store",
                          .role = hub::Role::anyone,
                          .reply = schema::object({{"ok", schema::boolean()}}),
                          .handle = [&](Call&) {
                            store.get("settings", "url");
                            return Reply::json({{"ok", true}});
                          }});
  offer.routes.push_back({.id = "get_metrics",
                          .method = "GET",
                          .path = "/metrics",
                          .tag = "Hub",
                          .summary = "Metrics for Prometheus",
                          .role = offer.public_metrics ? hub::Role::anyone : hub::Role::viewer,
                          .reply_type = "text/plain",
                          .handle = [&](Call&) {
                            return Reply::text(hub::metrics_of(offer.reports()))
                                .with_header("Content-Type", hub::metrics_type);
                          }});
}

// Periodically ends the event streams of revoked callers. On the hub that sends notifications, it
// also raises alarms and keeps the channels running.
void keep_watch(hub::Hub& hub, const Offer& offer, hub::Channels& channels, Gateway& gateway,
                Stop stop) {
  std::optional<hub::Watcher> watcher;
  bool is_failing = false;
  bool takes_over = false;
  while (sleep_unless_stopped(watch_interval, stop)) {
    try {
      gateway.review_streams();
      if (!offer.is_keeper()) {
        watcher.reset();
        channels.halt();
        takes_over = true;
        continue;
      }
      channels.resume();
      if (!watcher) watcher.emplace(*hub.store, hub.notifications);
      if (std::exchange(takes_over, false)) watcher->skip(offer.reports());
      watcher->observe(offer.reports(), std::chrono::steady_clock::now());
      is_failing = false;
    } catch (const std::exception& failure) {
      if (!std::exchange(is_failing, true)) log::error("notifications", problem_of(failure));
    }
  }
}

}  // namespace

void serve(hub::Hub& hub, Offer offer, http::Server& server,
           const std::function<void(const std::string& setup_link)>& ready, Stop stop) {
  hub::HubStore& store = *hub.store;
  hub::SignIn sign_in(store);
  hub::Channels channels(hub);
  if (offer.is_keeper()) channels.resume();
  add_session_routes(offer.routes, sign_in);
  add_setup_page(offer.routes);
  add_user_routes(offer.routes, sign_in.accounts());
  add_token_routes(offer.routes, sign_in.accounts());
  add_notification_routes(offer.routes, hub);
  add_channel_routes(offer.routes, channels);
  add_admin_routes(offer.routes, store);
  add_monitoring_routes(offer, store);
  add_openapi_route(offer.routes);
  const std::jthread membership = offer.join(offer.routes);

  Gateway gateway(std::move(offer.routes), store, sign_in);
  const std::jthread watch([&](Stop done) { keep_watch(hub, offer, channels, gateway, done); });
  hub::save_hub_url(store, server.url());
  ready(sign_in.accounts().lacks_an_admin() ? hub::issue_setup_link(store) : "");
  server.run(gateway, stop);
}

}  // namespace rowtide::api
