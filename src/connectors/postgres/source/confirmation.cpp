#include "connectors/postgres/source/confirmation.h"

#include <chrono>

#include "connectors/postgres/source/transactions.h"

namespace rowtide::postgres {

std::optional<Lsn> Confirmation::take(bool hurry, Stop stop) {
  using namespace std::chrono_literals;
  const Clock::time_point start = Clock::now();
  if (confirmed_ == durable_ || (start < asks_again_at_ && !hurry)) return std::nullopt;
  Lsn safe = confirmed_;
  try {
    safe = safe_position(*catalog_.lease(stop), stop);
  } catch (const Error& error) {
    // The slot only keeps its log for longer, so the stream goes on while connections are short.
    if (error.problem().retry != Retry::with_backoff) throw;
  }
  // Asking takes a twentieth of the stream's time at most.
  const Clock::time_point now = Clock::now();
  asks_again_at_ =
      now + (safe == durable_ ? std::min<Clock::duration>(20 * (now - start), 1s) : 250ms);
  if (safe == confirmed_) return std::nullopt;
  return confirmed_ = safe;
}

Lsn Confirmation::safe_position(Connection& connection, Stop stop) {
  const Result may_match = connection.query(
      R"(SELECT strpos(names, '*') > 0 OR strpos(lower(names), lower($1::text)) > 0
         FROM current_setting('synchronous_standby_names') names)",
      {connection.reported("application_name")}, stop);
  if (!may_match.front().flag(0)) return durable_;

  // A commit that waits for a standby is still open.
  std::vector<std::uint64_t> open;
  for (const OpenTransaction& transaction : open_transactions(connection, stop)) {
    open.push_back(transaction.id);
  }
  if (open.empty()) return durable_;
  if (std::ranges::find_first_of(open_, open) != open_.end()) return confirmed_;
  const Lsn safe = std::max(confirmed_, awaited_);
  awaited_ = durable_;
  open_ = std::move(open);
  return safe;
}

}  // namespace rowtide::postgres
