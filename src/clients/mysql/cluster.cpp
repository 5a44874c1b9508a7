#include "clients/mysql/cluster.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "clients/mysql/database_identity.h"
#include "clients/mysql/dialect.h"
#include "clients/mysql/settings.h"

namespace rowtide::mysql {
namespace {

constexpr std::size_t scan_connections = 2;
// For this long, a host that has failed is tried last.
constexpr std::chrono::seconds time_tried_last{30};

std::size_t work_connections(const Endpoint& endpoint) {
  return static_cast<std::size_t>(endpoint.settings.integer("max_connections")) - scan_connections;
}

}  // namespace

Cluster::Cluster(Endpoint endpoint, const Dialect& expected)
    : endpoint_(std::move(endpoint)),
      dialect_(&expected),
      down_until_(endpoint_.hosts.size()),
      addresses_(endpoint_.hosts.size()),
      work_(work_connections(endpoint_), [this](Stop stop) { return connect(stop); }),
      scans_(scan_connections, [this](Stop stop) { return connect(stop); }) {}

std::unique_ptr<Connection> Cluster::connect(Stop stop) {
  if (endpoint_.hosts.empty() || endpoint_.database.empty()) {
    throw bad_setting("The URL must name a host and a database.",
                      "Write it as " + endpoint_.scheme + "://user@host:3306/database");
  }
  std::vector<std::size_t> order(endpoint_.hosts.size());
  std::iota(order.begin(), order.end(), 0);
  if (endpoint_.settings.text("host_selection") == "round-robin") {
    std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(turn_++ % order.size()));
  }
  std::ranges::stable_partition(order, [this](std::size_t host) { return !is_down(host); });

  std::vector<Problem> failures;
  for (const std::size_t host : order) {
    try {
      return connect_to(host, stop);
    } catch (const Error& error) {
      failures.push_back(error.problem());
    }
  }
  // A failure that may pass comes first, so the user is not asked to act while a host may come
  // back.
  std::ranges::stable_sort(failures, {}, &Problem::retry);
  Problem problem = failures.front();
  for (const Problem& other : std::span(failures).subspan(1)) {
    problem.cause += ' ' + other.summary + ' ' + other.cause;
  }
  throw Error(std::move(problem));
}

std::unique_ptr<Connection> Cluster::connect_to(std::size_t host, Stop stop) {
  try {
    auto connection =
        std::make_unique<Connection>(endpoint_, endpoint_.hosts[host], dialect(), stop);
    dialect_ = &connection->dialect();
    connection->set_tenure(
        addresses_[host].admit(identify_database(*connection, endpoint_.database, {}, stop)));
    down_until_[host] = Clock::time_point();
    return connection;
  } catch (const Error&) {
    down_until_[host] = Clock::now() + time_tried_last;
    throw;
  }
}

Cluster::Lease Cluster::lease(Stop stop) {
  Lease connection = work_.lease(stop);
  connection->limit_lock_waits({}, stop);
  return connection;
}

std::size_t Cluster::most_long_leases() const { return work_connections(endpoint_) - 1; }

void Cluster::on_each_host(const std::function<void(Connection&)>& work, Stop stop) {
  bool reached_one = false;
  for (std::size_t host = 0; host < down_until_.size() && down_until_.size() > 1; ++host) {
    std::unique_ptr<Connection> connection;
    try {
      if (!is_down(host)) connection = connect_to(host, stop);
    } catch (const Error&) {
      continue;
    }
    if (!connection) continue;
    work(*connection);
    reached_one = true;
  }
  if (!reached_one) work(*lease(stop));
}

bool Cluster::is_down(std::size_t host) const { return Clock::now() < down_until_[host].load(); }

bool Cluster::is_down() const {
  return std::ranges::all_of(down_until_, [](auto& until) { return Clock::now() < until.load(); });
}

}  // namespace rowtide::mysql
