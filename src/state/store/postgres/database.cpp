#include "state/store/postgres/database.h"

#include <absl/strings/escaping.h>

#include <utility>
#include <vector>

#include "state/store/postgres/schema.h"

namespace rowtide::cluster {
namespace {

constexpr std::string_view fenced_state = "RT001";  // Raised by rowtide.require().

Problem store_failure(const Problem& cause) {
  return {.code = "cluster.store_failed",
          .summary = "The cluster's store cannot be used. " + cause.summary,
          .cause = cause.cause,
          .fix = cause.fix,
          .retry = Retry::with_backoff};
}

}  // namespace

StoreSession::StoreSession(const Endpoint& endpoint, std::atomic<std::uint64_t>& outages, Stop stop)
    : Connection(endpoint, Mode::sql, stop), outages_(outages) {
  // A hub that freezes must not keep the locks that the others need.
  pin(std::vector<std::string>{"search_path = rowtide",
                               "idle_in_transaction_session_timeout = '4s'"},
      stop);
}

postgres::Result StoreSession::ask(const std::string& sql, Parameters parameters, Stop stop) {
  try {
    return query(sql, parameters, stop);
  } catch (const postgres::ServerError& error) {
    throw Error(error.is(fenced_state) ? fenced() : store_failure(error.problem()));
  } catch (const Error& error) {
    ++outages_;
    throw Error(store_failure(error.problem()));
  }
}

bool StoreSession::was_notified() {
  bool has_any = false;
  while (const Handle<PGnotify, PQfreemem> notice{PQnotifies(handle())}) has_any = true;
  return has_any;
}

Database::Database(Endpoint endpoint, Stop stop)
    : endpoint_(std::move(endpoint)),
      pool_(pooled_sessions, [this](Stop opening) { return connect(opening); }),
      cluster_id_(set_up_schema(*pool_.lease(stop), stop)) {}

std::unique_ptr<StoreSession> Database::connect(Stop stop) {
  try {
    return std::make_unique<StoreSession>(endpoint_, outages_, stop);
  } catch (const Error& error) {
    throw Error(store_failure(error.problem()));
  }
}

std::string bytes_in(const postgres::Record& row, int field) {
  return absl::HexStringToBytes(row.text(field).substr(2));
}

Problem fenced() {
  return {.code = "cluster.fenced",
          .summary = "This hub no longer has that work.",
          .cause = "The hub lost touch with the store, or the work has been given to another.",
          .fix = "The work goes on by itself. Repeat any job or request that it cut short."};
}

}  // namespace rowtide::cluster
