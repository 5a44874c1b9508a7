#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "api/api.h"
#include "api/routes/views.h"
#include "api/server/serving.h"
#include "base/log.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/live_status.h"
#include "cli/output.h"
#include "cluster/migration.h"
#include "cluster/overview.h"
#include "cluster/rpc/forwarding.h"
#include "cluster/servers.h"
#include "compat/connect/connectors.h"
#include "compat/connect/routes.h"
#include "hub/auth/setup_link.h"
#include "hub/storage/postgres_hub_store.h"
#include "hub/storage/sqlite_hub_store.h"

namespace rowtide::cli {
namespace {

namespace fs = std::filesystem;

void warn_if_exposed(const http::Server& server) {
  if (server.is_loopback() || server.url().starts_with("https:")) return;
  log::warn("hub", {.code = "hub.unencrypted",
                    .summary = "Passwords and tokens will cross the network in the clear.",
                    .fix = "Give --tls-cert, unless a proxy in front adds HTTPS."});
}

// The link is a secret, so it goes to standard output and never to the log.
void announce(const std::string& url, const std::string& link, bool json) {
  if (json) {
    print_line(hub::to_line({{"url", url}, {"setup_link", link.empty() ? Json() : Json(link)}}));
  } else {
    print_line("The hub is at " + url);
    if (!link.empty()) print_line("To make its first admin, open this one-time link:\n  " + link);
  }
  static_cast<void>(std::fflush(stdout));
}

fs::path key_file_of(const fs::path& state, const ServeOptions& options) {
  return options.key_file.empty() ? state / "hub.key" : options.key_file;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

api::Offer offer_of(api::Api& api, supervisor::Supervisor& pipelines, cluster::Node* member,
                    const ServeOptions& options) {
  api::Offer offer{.routes = api.routes(),
                   .reports = [&] { return pipelines.reports(); },
                   .public_metrics = options.public_metrics};
  api::connect::add_routes(offer.routes, pipelines, options.kafka);
  offer.routes.push_back(cluster::overview_route(member));
  return offer;
}

void require_hub_state(const fs::path& state) {
  if (std::error_code unreadable; !exists(state / "hub.db", unreadable)) {
    throw Error({.code = "hub.no_state",
                 .summary = fmt::format("No hub has its state in {}.", state.string()),
                 .cause = unreadable ? unreadable.message() : "",
                 .fix = "Name the hub's folder with --state, as its user or as root."});
  }
}

StatusServer::Pipelines statuses_of(const supervisor::Supervisor& pipelines) {
  StatusServer::Pipelines statuses;
  for (const auto& pipeline : pipelines.all()) {
    statuses[pipeline->stored.name()] = [pipeline] {
      const Metrics metrics = pipeline->view.metrics();
      return status_of(api::summary_view(*pipeline, metrics), metrics);
    };
  }
  return statuses;
}

// What both kinds of hub start from.
struct Serving {
  const fs::path& state;
  const ServeOptions& options;
  const LoadContext& context;
  http::Server& server;
  std::function<void(const std::string& setup_link)> ready;
  std::stop_token stop;
};

void serve_alone(const Serving& serving) {
  const fs::path& state = serving.state;
  StateFolder lock(state, api::keeper);
  if (!lock.try_lock()) {
    throw Error({.code = "state.locked",
                 .summary = fmt::format("Another hub is already serving from {}.", state.string()),
                 .fix = "Stop that one first, or name another folder with --state."});
  }
  hub::Hub hub(state, hub::open_sqlite_hub_store(state), key_file_of(state, serving.options));
  supervisor::Supervisor pipelines(hub, serving.context, api::connect::keep_debezium_defaults);
  pipelines.resume_all();
  const StatusServer status(state, [&] { return statuses_of(pipelines); });
  api::Api api(pipelines, hub);
  api::serve(hub, offer_of(api, pipelines, nullptr, serving.options), serving.server, serving.ready,
             serving.stop);
}

void serve_in_cluster(const Serving& serving) {
  const ServeOptions& options = serving.options;
  const Endpoint brokers = cluster::read_journal_url(options.cluster.journal, serving.context);
  cluster::Database database(cluster::read_store_url(options.cluster.store, serving.context),
                             serving.stop);
  hub::Hub hub(make_private_folder(serving.state),
               std::make_unique<cluster::PostgresHubStore>(database),
               key_file_of(serving.state, options));
  supervisor::Supervisor pipelines(hub, serving.context, api::connect::keep_debezium_defaults);
  cluster::Node member(database, brokers, {host_name(), serving.server.url()}, hub, pipelines,
                       serving.stop);
  cluster::Forwarding forwarding(member, hub);
  api::Api api(pipelines, hub);

  api::Offer offer = offer_of(api, pipelines, &member, options);
  offer.is_keeper = [&] { return member.is_keeper(); };
  offer.join = [&](api::Routes& routes) {
    forwarding.take_over(routes);
    return member.start(std::bind_front(&cluster::Forwarding::answer, &forwarding));
  };
  api::serve(hub, std::move(offer), serving.server, serving.ready, serving.stop);
}

}  // namespace

Exit serve(const fs::path& state, const ServeOptions& options, const LoadContext& context,
           bool json) {
  const Interruption interruption(std::nullopt, OnHangup::ignore);
  const std::jthread returning = return_freed_memory();
  http::Server server(options.server);
  warn_if_exposed(server);
  const auto ready = [&](const std::string& link) { announce(server.url(), link, json); };
  const Serving serving{state, options, context, server, ready, interruption.token()};
  interruption.guard(
      [&] { options.cluster.store.empty() ? serve_alone(serving) : serve_in_cluster(serving); });
  return Exit::done;
}

Exit setup_link(const fs::path& state, const ClusterOptions& cluster, const LoadContext& context,
                bool json) {
  std::string link;
  if (cluster.store.empty()) {
    require_hub_state(state);
    link = hub::issue_setup_link(*hub::open_sqlite_hub_store(state));
  } else {
    cluster::Database database(cluster::read_store_url(cluster.store, context), {});
    cluster::PostgresHubStore store(database);
    link = hub::issue_setup_link(store);
  }
  json ? print_json({{"setup_link", link}}) : print_line(link);
  return Exit::done;
}

Exit migrate(const fs::path& state, const ServeOptions& options, const LoadContext& context,
             bool json) {
  const ClusterOptions& cluster = options.cluster;
  const Endpoint store = cluster::read_store_url(cluster.store, context);
  const Endpoint brokers = cluster::read_journal_url(cluster.journal, context);
  require_hub_state(state);
  const Interruption interruption(std::nullopt);
  const std::vector<std::string> moved = interruption.guard([&] {
    return cluster::migrate(state, key_file_of(state, options), store, brokers,
                            interruption.token());
  });
  if (json) {
    print_json({{"pipelines", moved}});
    return Exit::done;
  }
  for (const std::string& name : moved) print_line("Moved: " + name);
  print_line("Start each hub with the same --store and --journal, and with this hub's key file.");
  return Exit::done;
}

}  // namespace rowtide::cli
