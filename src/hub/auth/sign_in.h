#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "hub/auth/accounts.h"

namespace rowtide::hub {

// Slows down password guessing: each further failure of a user name or a client address doubles its
// wait. One thread at a time.
class Throttle {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::seconds longest_wait{300};
  static constexpr std::chrono::minutes memory{30};  // Failures older than this are forgotten.

  // The first wait, of a second, follows this many failures.
  explicit Throttle(unsigned free_failures) : free_failures_(free_failures) {}

  // Zero if `who` may try.
  std::chrono::seconds wait(const std::string& who, Instant now) const;
  void note_failure(const std::string& who, Instant now);
  void forgive(const std::string& who) { failures_.erase(who); }

 private:
  struct Failures {
    unsigned count = 0;
    Instant last;
  };

  unsigned free_failures_;
  // Each failure costs a password hash, which bounds how many there can be within `memory`.
  std::map<std::string, Failures> failures_;
};

// Checks the credentials that callers present: passwords, API tokens and one-time links. Safe to
// call from several threads. Throws Refused.
class SignIn {
 public:
  static constexpr std::chrono::hours link_lifetime{1};

  explicit SignIn(HubStore& store) : store_(store) {}

  Accounts& accounts() { return accounts_; }

  // Whether the caller's token or session is still valid and has at least `role`.
  bool still_has(const Caller& caller, Role role) const;

  // Nothing unless `secret` is that of a valid API token.
  std::optional<Caller> check_token(std::string_view secret);
  // Throws Unauthenticated for a wrong password, and TooMany while the name or the client's address
  // must wait after repeated failures.
  User check_password(const std::string& name, std::string_view password, const std::string& peer);
  // Forgets the failed sign-ins of that user name.
  void forgive(const std::string& name);

  // Returns a secret that signs the caller in once. The secret stops working when the caller's
  // session ends or issues another, and when the process ends.
  std::string issue_link(const Caller& caller);
  User redeem_link(std::string_view secret);

 private:
  struct Link {
    std::string digest;
    Time expires;
  };

  std::optional<Caller> as_token(const std::optional<Token>& token) const;

  HubStore& store_;
  Accounts accounts_{store_};
  Mutex guess_mutex_;  // Held through a check, so that guesses sent at once count one by one.
  Throttle names_ GUARDED_BY(guess_mutex_){5};
  Throttle peers_ GUARDED_BY(guess_mutex_){20};
  Mutex link_mutex_;
  std::map<std::string, Link> links_
      GUARDED_BY(link_mutex_);  // By the key of the session that made each.
};

}  // namespace rowtide::hub
