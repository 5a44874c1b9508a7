#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "api/server/route.h"
#include "hub/auth/accounts.h"
#include "hub/auth/guess_limit.h"

namespace rowtide::hub {

// Tells who a request is from. Safe to call from several threads. Throws http::Refusal.
class SignIn {
 public:
  static constexpr std::string_view cookie = "rowtide_session";
  static constexpr std::chrono::hours link_lifetime{1};

  explicit SignIn(HubStore& store);

  Accounts& accounts() { return accounts_; }

  // Refuses a caller who lacks the route's role, and a request that another site had a browser
  // make.
  Caller admit(const http::Request& request, const Route& route);
  // Whether the caller would still be admitted.
  bool still_has(const Caller& caller, Role role) const;

  // Slows down a client or a name that keeps failing.
  User check_password(const std::string& name, std::string_view password, const std::string& peer);
  void forgive(const std::string& name);

  // Returns a secret that signs the caller in once. It ends with the caller's session, with the
  // next one that the session makes, and with the process.
  std::string issue_link(const Caller& caller);
  User redeem_link(std::string_view secret);

 private:
  struct Link {
    std::string digest;
    Time expires;
  };

  std::optional<Caller> by_header(const http::Request& request, Dialect dialect);
  std::optional<Caller> by_cookie(const http::Request& request) const;
  std::optional<Caller> as_token(const std::optional<Token>& token) const;

  HubStore& store_;
  Accounts accounts_{store_};
  std::mutex guess_mutex_;  // Held through a check, so that guesses sent at once count one by one.
  GuessLimit names_{5};
  GuessLimit peers_{20};
  std::mutex link_mutex_;
  std::map<std::string, Link> links_;  // By the key of the session that made each.
};

}  // namespace rowtide::hub
