// Opening a Connection, and single statements with parameters.

#include "connectors/postgres/connection.h"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/parameters.h"

namespace rowtide::postgres {
namespace {

constexpr int oldest_version = 14;

// Whatever the server, the database or the role has as defaults. At the usual random_page_cost the
// planner would read a whole table to find a few thousand keys in it.
constexpr auto pinned_settings = std::to_array<std::string_view>(
    {"search_path = pg_catalog, pg_temp", "DateStyle = 'ISO, YMD'", "IntervalStyle = postgres",
     "TimeZone = 'UTC'", "bytea_output = hex", "extra_float_digits = 3", "lc_monetary = 'C'",
     "xmloption = content", "array_nulls = on", "quote_all_identifiers = off",
     "standard_conforming_strings = on", "row_security = off", "jit = off", "random_page_cost = 1",
     "statement_timeout = 0", "idle_in_transaction_session_timeout = 0"});

constexpr pg::Flavour flavour{.connect_problem = connect_problem,
                              .connection_lost = connection_lost,
                              .went_silent = went_silent,
                              .fail = [](const Diagnostics& diagnostics, std::string_view server) {
                                throw ServerError(diagnostics, server);
                              }};

// A lookup on a standby could give a row that is older than the change it completes.
std::string wanted_host(const Endpoint& endpoint) {
  const std::string chosen = endpoint.settings.text("target_session_attrs");
  return chosen.empty() && endpoint.hosts.size() > 1 ? "primary" : chosen;
}

}  // namespace

Connection::Connection(const Endpoint& endpoint, Mode mode, Stop stop)
    : Session(endpoint, flavour,
              {{"replication", mode == Mode::replication ? "database" : ""},
               {"target_session_attrs", wanted_host(endpoint)}},
              stop),
      endpoint_(endpoint),
      mode_(mode) {
  set_up(stop);
  mark_ready(endpoint);
}

void Connection::set_up(Stop stop) {
  if (major_version() < oldest_version) {
    throw Error({.code = "postgres.version",
                 .summary = fmt::format("PostgreSQL at {} is too old.", server()),
                 .cause = fmt::format("Its version is {}.", reported("server_version")),
                 .fix = fmt::format("Upgrade it to {} or later.", oldest_version)});
  }
  // A pooler must take a client's cancel requests itself, so it greets it with a made-up pid.
  const Result session = run(
      "SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('synchronous_commit')", stop);
  if (session.front().number<int>(0) != PQbackendPID(handle())) {
    require_usable_pooler(stop);
    is_behind_pooler_ = mode_ == Mode::sql;
  }

  std::vector<std::string> settings{is_behind_pooler_
                                        ? "transaction_isolation = 'read committed'"
                                        : "default_transaction_isolation = 'read committed'"};
  settings.insert(settings.end(), pinned_settings.begin(), pinned_settings.end());
  settings.push_back(
      fmt::format("lock_timeout = {}", endpoint_.settings.duration("lock_timeout").count()));
  if (!is_behind_pooler_) settings.emplace_back("idle_session_timeout = 0");
  if (major_version() >= 17) settings.emplace_back("transaction_timeout = 0");
  if (session.front().text(1) == "off") settings.emplace_back("synchronous_commit = on");
  pin(settings, stop);
}

// One that passes a replication connection on gives it a session of its own.
void Connection::require_usable_pooler(Stop stop) {
  try {
    if (mode_ == Mode::replication) {
      run("IDENTIFY_SYSTEM", stop);
    } else {
      run("BEGIN", stop);
      run("ROLLBACK", stop);
    }
  } catch (const Error& error) {
    const std::string& cause = error.problem().cause;
    if (mode_ == Mode::replication) throw Error(pooler_problem(server(), "replication", cause));
    if (!cause.contains("statement pooling")) throw;
    throw Error(pooler_problem(server(), "transactions", cause));
  }
}

bool Connection::shares_session(Stop stop) {
  if (!is_behind_pooler_) return false;
  const std::string ask = "SELECT pg_backend_pid()";
  const std::string first = run(ask, stop).front().text(0);
  Connection other(endpoint_, Mode::sql, stop);
  const bool was_lent = other.run("BEGIN; " + ask, stop).front().text(0) == first;
  const bool is_shared = was_lent || run(ask, stop).front().text(0) != first;
  other.run("ROLLBACK", stop);
  return is_shared;
}

void Connection::pin(std::span<const std::string> settings, Stop stop) {
  std::string statements;
  for (const std::string& setting : settings) {
    statements += fmt::format("SET {}{}; ", is_behind_pooler_ ? "LOCAL " : "", setting);
  }
  if (is_behind_pooler_) return add_to_preamble(statements);
  run(statements, stop);
}

// A pooler may be pointed at another server while its clients stay connected.
std::string Connection::system_id(Stop stop) {
  if (!system_id_ || is_behind_pooler_) system_id_ = read_system_id(stop);
  return *system_id_;
}

std::string Connection::database_oid(Stop stop) {
  if (!database_oid_ || is_behind_pooler_) {
    const char* const query = "SELECT oid FROM pg_database WHERE datname = current_database()";
    database_oid_ = run(query, stop).front().text(0);
  }
  return *database_oid_;
}

std::string Connection::read_system_id(Stop stop) {
  if (mode_ == Mode::replication) {
    // SQL prints the same number with a sign.
    const auto id = run("IDENTIFY_SYSTEM", stop).front().number<std::uint64_t>(0);
    return std::to_string(static_cast<std::int64_t>(id));
  }
  const Result rights = run(
      R"(SELECT has_function_privilege('pg_control_system()', 'EXECUTE'),
           EXISTS (SELECT FROM pg_roles WHERE (rolname = session_user AND rolreplication)
                     OR (rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER'))))",
      stop);
  if (rights.front().flag(0)) {
    return run("SELECT system_identifier FROM pg_control_system()", stop).front().text(0);
  }
  if (!rights.front().flag(1)) return {};
  try {
    return Connection(endpoint_, Mode::replication, stop).system_id(stop);
  } catch (const Error& error) {
    // An answer that came and went would make the server look like another.
    if (error.problem().retry == Retry::with_backoff) throw;
    return {};
  }
}

void Connection::with_settings(const std::function<void()>& work, Stop stop) {
  if (!is_behind_pooler_ || !is_between_transactions()) return work();
  run("BEGIN", stop);
  try {
    work();
  } catch (const ServerError&) {
    run("ROLLBACK", stop);
    throw;
  }
  run("COMMIT", stop);
}

void Connection::send_query(const std::string& sql, Row parameters, Stop stop) {
  throw_if_stopped(stop);
  Parameters sent;
  sent.assign(parameters);
  require(PQsendQueryParams(handle(), sql.c_str(), sent.count(), nullptr, sent.values.data(),
                            sent.lengths.data(), sent.formats.data(), /*resultFormat=*/0));
}

void Connection::send_prepared(const std::string& name, Row parameters) {
  Parameters sent;
  sent.assign(parameters);
  require(PQsendQueryPrepared(handle(), name.c_str(), sent.count(), sent.values.data(),
                              sent.lengths.data(), sent.formats.data(), /*resultFormat=*/0));
}

Result Connection::query(const std::string& sql, Row parameters, Stop stop) {
  Result result;
  const auto ask = [&] {
    send_query(sql, parameters, stop);
    flush(stop);
    result = last_result(stop);
  };
  with_settings(ask, stop);
  return result;
}

Result Connection::query(const std::string& sql, std::initializer_list<std::string_view> parameters,
                         Stop stop) {
  const std::vector<Cell> cells(parameters.begin(), parameters.end());
  if (is_behind_pooler_) return query(sql, Row(cells), stop);
  send_prepared(prepared(sql, stop), cells);
  flush(stop);
  return last_result(stop);
}

std::unique_ptr<Connection> open_for_pool(const Endpoint& endpoint, AddressWatch& address,
                                          Stop stop) {
  auto connection = std::make_unique<Connection>(endpoint, Connection::Mode::sql, stop);
  connection->set_tenure(address.admit(identify_database(*connection, stop)));
  return connection;
}

ConnectionPool::ConnectionPool(const Endpoint& endpoint, AddressWatch& address,
                               std::int64_t eighths)
    : Pool(static_cast<std::size_t>(endpoint.settings.integer("max_connections") * eighths / 8),
           [&endpoint, &address](Stop stop) { return open_for_pool(endpoint, address, stop); }) {}

}  // namespace rowtide::postgres
