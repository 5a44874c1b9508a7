#include "connectors/redshift/lock_watch.h"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "connectors/redshift/catalog.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

constexpr std::string_view end_the_holder =
    "Rowtide tries again. If a session keeps a lock, end it with pg_terminate_backend(pid).";

}  // namespace

LockWatch::LockWatch(const Endpoint& endpoint, Connection& connection, TableName table,
                     const char* limit)
    : endpoint_(endpoint), connection_(connection), table_(std::move(table)), limit_(limit) {}

Result LockWatch::run(const std::string& statement, Stop stop) {
  const Clock::time_point sent = Clock::now();
  const auto waiting = [&] {
    if (lock_limit_.count() > 0 && Clock::now() - sent >= lock_limit_ && waits_for_lock(stop)) {
      throw TableLocked(table_is_locked(table_, find_locks(stop)));
    }
    const bool is_over = is_past(limit_);
    if (!locks_ && (is_over || is_past("slow_commit_warning"))) locks_ = find_locks(stop);
    if (!is_over) return;
    throw Error({.code = "redshift.busy",
                 .summary = fmt::format("Redshift did not finish with {} within {}.",
                                        to_string(table_), limit_),
                 .cause = *locks_,
                 .fix = std::string(end_the_holder),
                 .retry = Retry::with_backoff});
  };
  const std::chrono::milliseconds first_look =
      lock_limit_.count() > 0 ? lock_limit_ : std::chrono::seconds(1);
  throw_if_stopped(stop);
  return connection_.run_patiently(statement, waiting, stop, first_look);
}

std::optional<Problem> LockWatch::warning() const {
  if (!is_past("slow_commit_warning")) return std::nullopt;
  const std::chrono::duration<double> taken = Clock::now() - start_;
  return Problem{.code = "redshift.slow_commit",
                 .summary = fmt::format("Applying a batch to {} took {:.1f} s.", to_string(table_),
                                        taken.count()),
                 .cause = locks_.value_or(""),
                 .fix =
                     "Look for long transactions on the table, and for a busy commit queue. A "
                     "longer commit_interval makes fewer commits."};
}

bool LockWatch::is_past(const char* setting) const {
  return Clock::now() - start_ > endpoint_.settings.duration(setting);
}

std::string LockWatch::find_locks(Stop stop) {
  if (!endpoint_.settings.flag("lock_diagnostics")) return {};
  try {
    Connection& connection = observer(stop);
    const std::string query = fmt::format(
        "SELECT pid, txn_owner, granted, lock_mode, txn_start FROM svv_transactions "
        "WHERE relation = {} ORDER BY txn_start LIMIT {}",
        find_table(connection, table_, stop).value_or(CatalogTable{}).id,
        endpoint_.settings.integer("lock_diagnostics_rows"));
    const auto describe = [](Record lock) {
      return fmt::format("pid {} of {} {} {} since {}", lock.text(0), lock.text(1),
                         lock.flag(2) ? "holds" : "waits for", lock.text(3), lock.text(4));
    };
    const std::string locks = sql::list(connection.run(query, stop), describe, "; ");
    return locks.empty() ? "No session had a lock on the table."
                         : pg::on_one_line(fmt::format("Locks on the table: {}.", locks));
  } catch (const Error& error) {
    observer_.reset();
    return "The locks could not be read: " + error.problem().cause;
  }
}

// Opens a connection of its own, since those of the pool may all be waiting.
Connection& LockWatch::observer(Stop stop) {
  return observer_ ? *observer_ : observer_.emplace(endpoint_, stop);
}

// Redshift has no time limit for locks alone, and a statement may well be slow without one.
bool LockWatch::waits_for_lock(Stop stop) {
  const std::string query = fmt::format(
      "SELECT 1 FROM svv_transactions WHERE pid = {} AND NOT granted", connection_.pid());
  try {
    return !observer(stop).run(query, stop).empty();
  } catch (const Error&) {
    observer_.reset();
    lock_limit_ = {};  // Where the view cannot be read, only the limit on the total time is left.
    return false;
  }
}

Problem table_is_locked(const TableName& table, std::string holders) {
  return {.code = "redshift.busy",
          .summary = fmt::format("Another session has locked {} on Redshift.", to_string(table)),
          .cause = std::move(holders),
          .fix = std::string(end_the_holder),
          .retry = Retry::with_backoff};
}

}  // namespace rowtide::redshift
