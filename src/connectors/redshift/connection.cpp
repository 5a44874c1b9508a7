#include "connectors/redshift/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace rowtide::redshift {

Connection::Connection(const Endpoint& endpoint, Stop stop)
    : Session(endpoint, flavour(), {}, stop) {
  // Another server would read backslashes in literals differently.
  if (const std::string version = select("version()", stop); !version.contains("Redshift")) {
    throw Error({.code = "redshift.wrong_server",
                 .summary = fmt::format("The server at {} is not Redshift.", server()),
                 .cause = version,
                 .fix = "Correct the host and port. For PostgreSQL, use postgres:// in the URL."});
  }
  for (const char* setting : {"datestyle TO 'ISO, YMD'", "timezone TO 'UTC'",
                              "extra_float_digits TO 2", "statement_timeout TO 0"}) {
    run(fmt::format("SET {}", setting), stop);
  }
  pid_ = select("pg_backend_pid()", stop);
  mark_ready(endpoint);
}

std::string Connection::select(const std::string& expression, Stop stop) {
  return run("SELECT " + expression, stop).front().text(0);
}

namespace {

using pg::Advice;
using pg::Diagnostics;

constexpr Advice bad_login{"redshift.auth_failed", "does not let this user in.",
                           "Correct the user name and password. The server may also need TLS."};
constexpr Advice no_database{"redshift.no_database", "has no such database.",
                             "Correct the database name in the URL, or create the database."};
constexpr Advice unreachable{
    "redshift.unreachable", "cannot be reached.",
    "Check the host and port, that it is not paused, and that its security group admits this host.",
    Retry::with_backoff};
constexpr Advice bad_tls{"redshift.tls_failed", "cannot be reached over TLS.",
                         "Use a host name that its certificate has, and name any private authority "
                         "in sslrootcert. `sslmode: require` checks no certificate, so an impostor "
                         "could get the password and AWS keys."};
constexpr Advice denied{"redshift.permission_denied", "denied a permission.",
                        "Grant it to Rowtide's user. `rowtide plan` prints the statements."};
constexpr Advice lost{"redshift.connection_lost", "ended the connection.",
                      "Rowtide connects again.", Retry::with_backoff};
constexpr Advice silent{"redshift.timeout", "stopped answering.",
                        "Check the server and the network. If it is slow, raise query_timeout.",
                        Retry::with_backoff};
constexpr Advice contended{"redshift.busy", "could not finish a statement because of other work.",
                           "Rowtide tries again. If it repeats, look at svv_transactions.",
                           Retry::with_backoff};
constexpr Advice exhausted{"redshift.out_of_resources", "has run out of a resource.",
                           "Free it, or raise its limit.", Retry::with_backoff};
constexpr Advice missing{"redshift.missing_object", "lacks a table or column that it had.",
                         "Restore it, or change the pipeline to match.", Retry::with_backoff};
constexpr Advice bad_row{"redshift.row_refused", "refused a row.",
                         "Correct the row on the source, or change the target's column.",
                         Retry::without_row};
constexpr Advice unforeseen{"redshift.failed", "refused a statement.", "See the cause."};

// By SQLSTATE or its class. The first match wins.
constexpr auto advice_by_state = std::to_array<pg::AdviceByPrefix>({
    {"08", &lost},
    {"22", &bad_row},
    {"23", &bad_row},
    {"28", &bad_login},
    {"3D000", &no_database},
    {"3F000", &missing},
    {"40", &contended},
    {"42501", &denied},
    {"42703", &missing},
    {"42P01", &missing},
    {"53", &exhausted},
    {"55P03", &contended},
    {"57014", &contended},
    {"57P03", &unreachable},
    {"57", &lost},
});

// Whatever fails on a compute node has the state XX000, so these go by the start of the message.
constexpr auto advice_by_message = std::to_array<pg::AdviceByPrefix>({
    {"1018", &contended},
    {"1023", &contended},
    {"could not complete because of conflict", &contended},
    {"Cannot insert a NULL value", &bad_row},
    {"Value too long", &bad_row},
    {"Numeric data overflow", &bad_row},
    {"JSON_PARSE", &bad_row},
    {"Disk Full", &exhausted},
});

const Advice& advice_for(std::string_view state, std::string_view message = "") {
  return pg::find_advice(advice_by_message, message,
                         &pg::find_advice(advice_by_state, state, &unforeseen));
}

template <const Advice& advice>
Problem advised(std::string_view cause, std::string_view server) {
  return advice.about("Redshift", server, cause);
}

Problem connect_problem(std::string_view message, std::string_view server) {
  const auto [cause, state, is_about_tls] = pg::read_refusal(message);
  if (!state.empty()) return advice_for(state).about("Redshift", server, cause);
  return is_about_tls ? advised<bad_tls>(cause, server) : advised<unreachable>(cause, server);
}

Problem statement_problem(const Diagnostics& diagnostics, std::string_view server) {
  const std::string& message = diagnostics.message;
  const Advice& advice = advice_for(diagnostics.sqlstate, message);
  if (&advice != &bad_row) {
    return advice.about("Redshift", server, message + ' ' + diagnostics.detail);
  }
  Problem problem = advised<bad_row>(message, server);  // The detail can quote the whole row.
  problem.column = pg::between(message + '\n', "NULL value into column ", "\n");
  problem.conflict = diagnostics.sqlstate == "23505";
  return problem;
}

}  // namespace

ServerError::ServerError(const Diagnostics& diagnostics, std::string_view server)
    : Error(statement_problem(diagnostics, server)),
      advice_(&advice_for(diagnostics.sqlstate, diagnostics.message)),
      is_conflict_(advice_ == &contended && !diagnostics.sqlstate.starts_with('5')) {}

bool ServerError::is_unforeseen() const { return advice_ == &unforeseen; }

const pg::Flavour& flavour() {
  static const pg::Flavour instance{
      .usual_port = 5439,
      .verifies_by_default = true,
      .connect_problem = connect_problem,
      .connection_lost = advised<lost>,
      .went_silent = advised<silent>,
      .fail = [](const Diagnostics& diagnostics, std::string_view server) {
        throw ServerError(diagnostics, server);
      }};
  return instance;
}

Problem refused_value(std::string column, std::string_view reason) {
  return {.code = std::string(bad_row.code),
          .summary = "Redshift cannot hold a value.",
          .cause = fmt::format("The value {}.", reason),
          .fix = "Correct the row on the source, give the column another `type`, or skip it.",
          .retry = Retry::without_row,
          .column = std::move(column)};
}

}  // namespace rowtide::redshift
