#include "connectors/postgres/origins.h"

#include <fmt/core.h>

#include <chrono>
#include <optional>

#include "clients/pg/server_error.h"
#include "connectors/postgres/dialect.h"
#include "sdk/checks.h"

namespace rowtide::postgres {
namespace {

constexpr std::string_view origin_limit_exceeded = "53400";
// Origins to try beyond the pool's size, in case sessions whose client has died still hold some.
constexpr int spare_origins = 8;

Problem no_free_origin(std::string cause) {
  return {.code = "postgres.no_free_origin",
          .summary = "The server has no room for another replication origin.",
          .cause = std::move(cause),
          .fix =
              "Raise max_replication_slots (from 18, max_active_replication_origins), lower the "
              "target's `max_origins`, or drop those in pg_replication_origin_status that are "
              "no longer needed.",
          .retry = Retry::with_backoff};
}

Problem origin_behind_pooler() {
  return {.code = "postgres.pooler",
          .summary = "`recursion_protection` cannot write through a pooler, such as PgBouncer.",
          .cause =
              "A session keeps its replication origin when the pooler lends it to another "
              "client, whose writes would then be taken for Rowtide's.",
          .fix = "Put the host and port of PostgreSQL itself in the target's URL."};
}

// Creates the origin if need be, and binds it to the session. Returns false if another session
// holds it.
bool hold_origin(Connection& connection, const std::string& name, Stop stop) {
  try {
    connection.query(R"(SELECT pg_replication_origin_create($1::text)
                        WHERE pg_replication_origin_oid($1::text) IS NULL)",
                     {name}, stop);
    connection.query("SELECT pg_replication_origin_session_setup($1::text)", {name}, stop);
    return true;
  } catch (const ServerError& error) {
    if (error.is(origin_limit_exceeded)) throw Error(no_free_origin(error.problem().cause));
    if (error.is(sqlstate::object_in_use) || error.is(sqlstate::unique_violation)) return false;
    throw;
  }
}

// The server takes a moment to notice that a session's client has left.
bool drop_origin(Connection& connection, std::string_view name, Stop stop) {
  for (int tries_left = 10; tries_left > 0; --tries_left) {
    try {
      connection.query("SELECT pg_replication_origin_drop($1::text)", {name}, stop);
      return true;
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::object_in_use)) throw;
    }
    sleep_for(std::chrono::milliseconds(100), stop);
  }
  return false;
}

}  // namespace

// Origins belong to the whole server, so their names include the database's name.
Origins::Origins(const Endpoint& endpoint, AddressWatch& address, const std::string& pipeline)
    : endpoint_(endpoint),
      stem_(fmt::format("{}{}@{}#", origin_prefix, pipeline, endpoint.database)),
      pool_(static_cast<std::size_t>(endpoint.settings.integer("max_origins")),
            [this, &address](Stop stop) { return connect(address, stop); }) {}

std::unique_ptr<Connection> Origins::connect(AddressWatch& address, Stop stop) const {
  auto connection = open_for_pool(endpoint_, address, stop);
  if (connection->is_behind_pooler()) throw Error(origin_behind_pooler());
  const std::int64_t most = endpoint_.settings.integer("max_origins") + spare_origins;
  for (std::int64_t number = 1; number <= most; ++number) {
    if (hold_origin(*connection, stem_ + std::to_string(number), stop)) return connection;
  }
  throw Error(no_free_origin("Earlier sessions hold all of the pipeline's."));
}

Check Origins::check(Connection& connection, Stop stop) {
  const Result found = connection.query(
      R"(SELECT string_agg(f, ', ') FILTER (WHERE NOT has_function_privilege(f, 'EXECUTE')),
                quote_ident(current_user),
                coalesce(current_setting('max_active_replication_origins', true),
                         current_setting('max_replication_slots')) = '0'
         FROM unnest($1::text::text[]) f)",
      {"{pg_replication_origin_oid(text),pg_replication_origin_create(text),"
       "pg_replication_origin_session_setup(text),pg_replication_origin_drop(text)}"},
      stop);
  const Record row = found.front();
  std::optional<Problem> problem;
  if (connection.is_behind_pooler()) {
    problem = origin_behind_pooler();
  } else if (row.flag(2)) {
    problem = no_free_origin("Its limit is 0.");
    problem->retry = Retry::after_fix;
  } else if (!row.text(0).empty()) {
    problem = {.code = "postgres.origins_denied",
               .summary =
                   "`recursion_protection` needs replication origins, which this role may "
                   "not use.",
               .fix = run_as("a superuser", fmt::format("GRANT EXECUTE ON FUNCTION {} TO {};",
                                                        row.text(0), row.text(1)))};
  }
  return check_that("may use replication origins", problem);
}

std::vector<std::string> Origins::release(Connection& connection, Stop stop) const {
  std::vector<std::string> dropped;
  const Result names = connection.query(
      "SELECT roname FROM pg_replication_origin WHERE starts_with(roname, $1::text)", {stem_},
      stop);
  for (const Record row : names) {
    if (drop_origin(connection, row.text(0), stop)) {
      dropped.push_back(fmt::format("the replication origin {}", row.text(0)));
    }
  }
  return dropped;
}

std::vector<std::string> Origins::leftovers() const {
  return {
      fmt::format("replication origins {}*. Run: SELECT pg_replication_origin_drop(roname) FROM "
                  "pg_replication_origin WHERE starts_with(roname, {});",
                  stem_, literal(stem_))};
}

}  // namespace rowtide::postgres
