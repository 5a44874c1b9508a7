#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hub/alerts/notifications.h"

namespace rowtide::hub {

// A destination for notifications: a webhook, Slack or mail.
struct Channel {
  bool wants(const Notification& notification) const;
  // The scheme, host and port. The rest of a webhook's URL is as good as a password.
  std::string origin() const;
  // Throws Error "config.channel".
  void validate() const;
  // A filter may name a pipeline that is yet to be made, or has been deleted. The channel then has
  // this problem, so that it does not look healthy while it sends nothing.
  std::optional<Problem> unknown_pipelines(std::span<const std::string> existing) const;
  // Throws Error "config.channel" if the filter misses a pipeline only by its letter case.
  void require_exact_case(std::span<const std::string> existing) const;

  bool operator==(const Channel&) const = default;

  std::string name;
  std::string type;  // "webhook", "slack" or "mail".
  std::string url;
  std::string user;
  std::string password;  // With no user, a webhook's bearer token.
  std::string ca_file;
  std::vector<std::string> kinds;  // Empty means all, here and in `pipelines`.
  std::vector<std::string> pipelines;

  // These apply only to mail.
  std::string from;
  std::vector<std::string> to;
  bool tls = true;
};

// The JSON includes the URL and the password.
void to_json(Json& out, const Channel& channel);
void from_json(const Json& in, Channel& channel);

}  // namespace rowtide::hub
