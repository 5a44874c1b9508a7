#include "clients/pg/server_error.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace rowtide::postgres {
namespace {

using pg::Advice;
using pg::between;
using pg::on_one_line;

constexpr Advice bad_password{"postgres.auth_failed", "refused the user name or password.",
                              "Correct the user name and password."};
constexpr Advice not_admitted{
    "postgres.auth_failed", "does not let this user in.",
    "Check that the role exists and has LOGIN, and that pg_hba.conf admits it from this host."};
constexpr Advice no_database{"postgres.no_database", "has no such database.",
                             "Correct the database name in the URL, or create the database."};
constexpr Advice unreachable{
    "postgres.unreachable", "cannot be reached.",
    "Check the host and port, that the server is running, and that no firewall is in between.",
    Retry::with_backoff};
constexpr Advice bad_tls{
    "postgres.tls_failed", "cannot be reached over TLS.",
    "Check sslmode, sslrootcert, sslcert and sslkey against the server's TLS set-up."};
constexpr Advice denied{"postgres.permission_denied", "denied a permission.",
                        "Grant it to Rowtide's role. `rowtide check` prints the statements."};
constexpr Advice policed{"postgres.row_security", "applies row security to Rowtide's role.",
                         "Give the role BYPASSRLS. `rowtide check` prints the statement."};
constexpr Advice lost{"postgres.connection_lost", "ended the connection.",
                      "Rowtide connects again. If it repeats, see the server's log.",
                      Retry::with_backoff};
constexpr Advice silent{
    "postgres.timeout", "stopped answering.",
    "Check the server and the network. If it is only slow, raise query_timeout.",
    Retry::with_backoff};
constexpr Advice contended{
    "postgres.busy", "could not finish a statement because of another session.",
    "Rowtide tries again. If it repeats, look for long locks in pg_stat_activity.",
    Retry::with_backoff};
constexpr Advice exhausted{"postgres.out_of_resources", "has run out of a resource.",
                           "Free it or raise its limit on the server.", Retry::with_backoff};
constexpr Advice read_only{"postgres.read_only", "is read-only.",
                           "Point the URL at the primary server.", Retry::with_backoff};
constexpr Advice missing{"postgres.missing_object", "lacks a table, column or type that it had.",
                         "Restore it, or change the pipeline to match.", Retry::with_backoff};
constexpr Advice unforeseen{"postgres.failed", "refused a statement.",
                            "See the cause, and the server's log."};

// By SQLSTATE or its class. The first match wins.
constexpr auto advice_by_state = std::to_array<pg::AdviceByPrefix>({
    {"08", &lost},
    {"25006", &read_only},
    {"28P01", &bad_password},
    {"28", &not_admitted},
    {"3D000", &no_database},
    {"3F000", &missing},
    {"40", &contended},
    {"42501", &denied},
    {"42703", &missing},
    {"42704", &missing},
    {"42P01", &missing},
    {"53", &exhausted},
    {"55006", &contended},
    {"55P03", &contended},
    {"57014", &contended},
    {"57P03", &unreachable},
    {"57", &lost},
});

const Advice& advice_for(std::string_view state) {
  if (state.empty()) return lost;  // libpq's own errors have none.
  return pg::find_advice(advice_by_state, state, &unforeseen);
}

Problem advise(const Advice& advice, std::string_view server, std::string_view cause) {
  return advice.about("PostgreSQL", server, cause);
}

bool is_about_values(std::string_view state) {
  // One key twice in a statement, bad data, a constraint, and a limit such as an index entry's
  // size.
  return state == "21000" || state.starts_with("22") || state.starts_with("23") || state == "54000";
}

Problem statement_problem(const Diagnostics& diagnostics, std::string_view server) {
  // A refusal by row security has the same SQLSTATE as a missing grant.
  if (diagnostics.sqlstate == "42501" && diagnostics.message.contains("row-level security")) {
    return advise(policed, server, diagnostics.message);
  }
  const bool quotes_rows = is_about_values(diagnostics.sqlstate);
  return advise(advice_for(diagnostics.sqlstate), server,
                quotes_rows ? diagnostics.message : diagnostics.message + ' ' + diagnostics.detail);
}

// The context of a bad value reads: COPY orders, line 3, column note: "..."
std::string column_in_copy(std::string_view context) {
  const std::string_view place = between(context, ", line ", ": ");
  const std::string_view label = ", column ";
  const std::size_t start = place.find(label);
  return start == std::string_view::npos ? "" : std::string(place.substr(start + label.size()));
}

}  // namespace

ServerError::ServerError(Diagnostics diagnostics, std::string_view server)
    : Error(statement_problem(diagnostics, server)), diagnostics_(std::move(diagnostics)) {}

bool ServerError::blames_a_value() const { return is_about_values(diagnostics_.sqlstate); }

Problem ServerError::as_write_problem() const {
  if (!blames_a_value()) {
    Problem whole = problem();
    whole.cause = on_one_line(diagnostics_.message);
    return whole;
  }
  if (is("23514") && diagnostics_.routine == "ExecFindPartition") {
    return {.code = "postgres.no_partition",
            .summary = "The target table has no partition for it.",
            .cause = on_one_line(diagnostics_.message),
            .fix =
                "Create the partition on the target with CREATE TABLE ... PARTITION OF, as on the "
                "source, or a DEFAULT one. Rowtide does not make a target's partitions.",
            .retry = Retry::without_row};
  }
  return {.code = "postgres.row_refused",
          .summary = "PostgreSQL refused a row.",
          .cause = on_one_line(diagnostics_.message),
          .fix = "Correct the row on the source, or change the target's column or constraint.",
          .retry = Retry::without_row,
          .column = diagnostics_.column.empty() ? column_in_copy(diagnostics_.context)
                                                : diagnostics_.column,
          .conflict = is(sqlstate::unique_violation) || is(sqlstate::exclusion_violation)};
}

Problem connect_problem(std::string_view message, std::string_view server) {
  const pg::Refusal refusal = pg::read_refusal(message);
  // These are PgBouncer's words.
  if (refusal.cause.contains("unsupported startup parameter")) {
    const bool replicates = refusal.cause.contains("replication");
    return pooler_problem(server, replicates ? "replication" : "`options`", refusal.cause);
  }
  if (!refusal.sqlstate.empty()) return advise(advice_for(refusal.sqlstate), server, refusal.cause);
  return advise(refusal.is_about_tls ? bad_tls : unreachable, server, refusal.cause);
}

Problem connection_lost(std::string_view message, std::string_view server) {
  return advise(lost, server, message);
}

Problem went_silent(std::string_view cause, std::string_view server) {
  return advise(silent, server, cause);
}

Problem pooler_problem(std::string_view server, std::string_view need, std::string_view cause) {
  return {.code = "postgres.pooler",
          .summary = fmt::format("{} is a pooler, such as PgBouncer, that does not pass on {}.",
                                 server, need),
          .cause = on_one_line(cause),
          .fix = "Put the host and port of PostgreSQL itself in the URL."};
}

std::string run_as(std::string_view who, std::string_view script) {
  return fmt::format("As {}, run: {}", who, script);
}

}  // namespace rowtide::postgres
