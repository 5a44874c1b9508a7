#include "hub/auth/sign_in.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "hub/auth/audit_log.h"
#include "hub/auth/secrets.h"
#include "hub/errors.h"

namespace rowtide::hub {

std::chrono::seconds Throttle::wait(const std::string& who, Instant now) const {
  using std::chrono::seconds;
  const auto found = failures_.find(who);
  if (found == failures_.end() || found->second.count < free_failures_) return {};
  const auto [count, last] = found->second;
  const seconds penalty =
      std::min(seconds(1 << std::min(count - free_failures_, 16U)), longest_wait);
  return std::max(std::chrono::ceil<seconds>(last + penalty - now), seconds());
}

void Throttle::note_failure(const std::string& who, Instant now) {
  std::erase_if(failures_, [&](const auto& each) { return each.second.last + memory < now; });
  Failures& failures = failures_[who];
  failures = {failures.count + 1, now};
}

bool SignIn::still_has(const Caller& caller, Role role) const {
  if (!caller.token.empty()) {
    return as_token(accounts_.find_token(caller.token)).value_or(Caller()).role >= role;
  }
  if (!caller.session.empty() && !accounts_.find_session(caller.session)) return false;
  const std::optional<User> user = accounts_.find_user(caller.user);
  return (user ? user->role : Role::anyone) >= role;
}

std::optional<Caller> SignIn::check_token(std::string_view secret) {
  return as_token(accounts_.use_token(secret));
}

User SignIn::check_password(const std::string& name, std::string_view password,
                            const std::string& peer) {
  const std::string who = digest(absl::AsciiStrToLower(name));  // A digest bounds the key's size.
  const Lock lock(guess_mutex_);
  const auto asked = std::chrono::steady_clock::now();
  const auto wait = std::max(names_.wait(who, asked), peers_.wait(peer, asked));
  if (wait.count() > 0) {
    throw TooMany({.code = "auth.slowed",
                   .summary = "There have been too many wrong passwords.",
                   .fix = fmt::format("Try again in {} s.", wait.count()),
                   .retry = Retry::with_backoff},
                  wait);
  }
  const std::optional<User> user = accounts_.find_user(name);
  if (user && password_matches(password, user->password_hash)) {
    names_.forgive(who);
    return *user;
  }
  if (user) {
    record_audit(store_, {.address = peer, .action = "failed_sign_in", .subject = user->name});
  } else {
    hash_password(password);  // Takes as long as for a known name, which hides who exists.
  }
  const auto failed = std::chrono::steady_clock::now();
  names_.note_failure(who, failed);
  peers_.note_failure(peer, failed);
  throw Unauthenticated({.code = "auth.wrong_password",
                         .summary = "The name or the password is wrong.",
                         .fix = "An admin can set a new password. If none can sign in, run "
                                "`rowtide setup-link` on the hub's machine."});
}

void SignIn::forgive(const std::string& name) {
  const Lock lock(guess_mutex_);
  names_.forgive(digest(absl::AsciiStrToLower(name)));
}

std::string SignIn::issue_link(const Caller& caller) {
  if (caller.session.empty()) {
    throw Forbidden({.code = "link.needs_session",
                     .summary = "A token cannot make a sign-in link.",
                     .fix = "Sign in with a password: POST /api/v1/session."});
  }
  std::string secret = new_secret();
  const Lock lock(link_mutex_);
  std::erase_if(links_, [](const auto& entry) { return entry.second.expires <= now(); });
  links_[caller.session] = {digest(secret), now() + link_lifetime};
  return secret;
}

User SignIn::redeem_link(std::string_view secret) {
  const std::string wanted = digest(secret);
  const Lock lock(link_mutex_);
  const auto link = std::ranges::find_if(links_, [&](const auto& entry) {
    return entry.second.digest == wanted && entry.second.expires > now();
  });
  if (link != links_.end()) {
    const std::optional<UserSession> session = accounts_.find_session(link->first);
    links_.erase(link);
    if (auto user = session ? accounts_.find_user(session->user) : std::nullopt) return *user;
  }
  throw Forbidden({.code = "link.invalid",
                   .summary = "This sign-in link does not work.",
                   .cause = "It has been used, or has expired.",
                   .fix = "Sign in with a password, or get a new link."});
}

std::optional<Caller> SignIn::as_token(const std::optional<Token>& token) const {
  const std::optional<User> user = token ? accounts_.find_user(token->user) : std::nullopt;
  if (!user) return std::nullopt;
  return Caller{user->name, std::min(user->role, token->role), token->id};
}

}  // namespace rowtide::hub
