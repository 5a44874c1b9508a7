#include "sdk/address_watch.h"

#include <utility>

#include "base/problem.h"

namespace rowtide {
namespace {

constexpr std::chrono::seconds refusal{1};

}  // namespace

Tenure AddressWatch::admit(const DatabaseIdentity& reached, Tenure::Clock::time_point now) {
  const Lock lock(mutex_);
  if (!reached.continues(std::exchange(database_, reached.id))) {
    *std::exchange(is_revoked_, std::make_shared<std::atomic<bool>>()) = true;
    moved_at_ = now;
  }
  if (!moved_at_) return {is_revoked_};
  if (now < *moved_at_ + refusal) throw_address_moved();
  // Only a new connection can notice that the address has moved back, so tenures are short after a
  // move. They grow with time, as a move back gets less likely.
  return {is_revoked_, now + refusal + ((now - *moved_at_) / 10)};
}

void throw_address_moved() {
  throw Error({.code = "connection.address_moved",
               .summary = "The URL has led a connection to another database than before.",
               .fix = "Rowtide asks again which database it leads to. If this goes on, see that "
                      "all servers behind the address hold the same database.",
               .retry = Retry::with_backoff});
}

}  // namespace rowtide
