#include "clients/pg/connection.h"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <utility>
#include <vector>

#include "clients/pg/copy_text.h"
#include "clients/pg/database_identity.h"

namespace rowtide::postgres {
namespace {

constexpr int oldest_version = 14;
// How much is handed to libpq at once. It is kept small because libpq's buffer never shrinks.
constexpr std::size_t send_bytes = std::size_t{64} * 1024;
constexpr std::size_t most_prepared = 2048;
// Writes leave room for the catalog queries, so that many tables do not keep clearing the cache.
constexpr std::size_t most_prepared_writes = most_prepared - 128;

// These override the defaults of the server, the database and the role. At the usual
// random_page_cost the planner would read a whole table to find a few thousand keys in it.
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

// A row laid out as libpq takes binary parameters. Borrows its values.
struct Parameters {
  void assign(Row row) {
    values.clear();
    lengths.clear();
    for (const Cell cell : row) {
      const char* const data = cell.value().empty() ? "" : cell.value().data();
      values.push_back(cell.has_value() ? data : nullptr);
      lengths.push_back(static_cast<int>(cell.value().size()));
    }
    formats.resize(row.size(), 1);
  }

  int count() const { return static_cast<int>(values.size()); }

  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

// Among several hosts the primary is the default, because a look-up on a standby could give a row
// that is older than the change it completes.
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

// A pooler must keep a transaction on one server session, and pass a replication connection on with
// a session of its own.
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
    // pg_control_system() gives this number as signed, and the two must agree.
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
    // A passing failure must not give an empty id, or the server would seem to have changed.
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

void Connection::visit_rows(const std::string& query, Row parameters, const RowVisitor& visit,
                            Stop stop) {
  const auto read = [&] {
    send_query(query, parameters, stop);
    visit_results(visit, stop);
  };
  with_settings(read, stop);
}

bool Connection::take_copy_message(CopyMessage& message) {
  char* data = nullptr;
  const int size = PQgetCopyData(handle(), &data, /*async=*/1);
  require(size >= -1 ? 1 : 0);
  message.owner.reset(data);
  message.bytes = {data, size > 0 ? static_cast<std::size_t>(size) : 0};
  return size >= 0;
}

Result Connection::copy_out(const std::string& statements, const RowVisitor& visit, Stop stop) {
  const Result started = run(statements, stop);
  std::vector<Cell> cells(static_cast<std::size_t>(PQnfields(started.get())));
  for (CopyMessage line; take_copy_message(line);) {
    if (line) {
      decode_copy_row(line.bytes, cells);
      visit(cells);
    } else {
      await(POLLIN, stop);
    }
  }
  return last_result(stop);
}

void Connection::copy_in(std::string_view statements, const std::string& destination,
                         const Rows& rows, Stop stop) {
  run(fmt::format("{}{}COPY {} FROM STDIN", statements, statements.empty() ? "" : "; ",
                  destination),
      stop);
  std::string lines;
  for (const Row row : rows) {
    encode_copy_row(row, lines);
    if (lines.size() < send_bytes) continue;
    send_message(lines, stop);
    lines.clear();
  }
  queue_message(lines);
  require(PQputCopyEnd(handle(), nullptr));
  flush(stop);
  last_result(stop);
}

CopyMessage Connection::next_message(Stop stop) {
  CopyMessage message;
  if (take_copy_message(message)) return message;
  last_result(stop);
  throw Error(connection_lost("The server ended the stream.", server()));
}

void Connection::send_message(std::string_view bytes, Stop stop) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, 2 * send_bytes);
    require(PQputCopyData(handle(), piece.data(), static_cast<int>(piece.size())));
    flush(stop);
    bytes.remove_prefix(piece.size());
  }
}

void Connection::queue_message(std::string_view bytes) {
  require(PQputCopyData(handle(), bytes.data(), static_cast<int>(bytes.size())));
}

std::string Connection::prepared(const std::string& sql, Stop stop) {
  if (const auto found = prepared_names_.find(sql); found != prepared_names_.end()) {
    return found->second;
  }
  if (prepared_names_.size() == most_prepared) {
    run("DEALLOCATE ALL", stop);
    prepared_names_.clear();
  }
  std::string name = fmt::format("rowtide_{}", prepared_names_.size());
  require(PQsendPrepare(handle(), name.c_str(), sql.c_str(), 0, nullptr));
  flush(stop);
  last_result(stop);
  prepared_names_.emplace(sql, name);
  return name;
}

// Waits for the answers to all statements in the pipeline, and returns the failure if there was
// one.
Result Connection::await_pipeline(Stop stop) {
  require(PQpipelineSync(handle()));
  flush(stop);
  Result failure;
  while (true) {
    Result result = next_result(stop);
    require(PQstatus(handle()) == CONNECTION_OK ? 1 : 0);
    if (!result) continue;  // Between two statements.
    if (result.status() == PGRES_PIPELINE_SYNC) return failure;
    if (result.status() == PGRES_FATAL_ERROR) failure = std::move(result);
  }
}

void Connection::run_for_each(const std::string& sql, const Rows& rows, Stop stop) {
  const bool is_kept = !is_behind_pooler_ && (prepared_names_.size() < most_prepared_writes ||
                                              prepared_names_.contains(sql));
  const std::string name = is_kept ? prepared(sql, stop) : "";
  require(PQenterPipelineMode(handle()));
  if (!is_kept) require(PQsendPrepare(handle(), "", sql.c_str(), 0, nullptr));
  Result failure;
  for (auto next = rows.begin(); next != rows.end() && !failure;) {
    for (std::size_t bytes = 0; next != rows.end() && bytes < send_bytes; ++next) {
      send_prepared(name, *next);
      for (const Cell cell : *next) bytes += sizeof cell + cell.value().size();
    }
    failure = await_pipeline(stop);
  }
  require(PQexitPipelineMode(handle()));
  if (failure) throw_failure(failure);
}

}  // namespace rowtide::postgres
