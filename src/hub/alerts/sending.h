#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/problem.h"
#include "base/stop.h"
#include "hub/alerts/channel.h"

namespace rowtide::hub {

// The recipients that a mail server has refused, each with its answer, as "550 No such user".
using RefusedRecipients = std::map<std::string, std::string>;

// Returns once the receiver has accepted the notification. Mail goes to `recipients`, except for
// those that are returned. Throws Error "channel.failed", which has Retry::without_row if the
// receiver objects to this one message and would take others.
[[nodiscard]] RefusedRecipients send_notification(const Channel& channel,
                                                  std::span<const std::string> recipients,
                                                  const Notification& notification, Stop stop);

// "channel.recipient_refused", unless nobody was. It has Retry::with_backoff if the server calls a
// refusal temporary, or has refused everybody, which is seldom the fault of the addresses.
std::optional<Problem> refusal_problem(const Channel& channel, const RefusedRecipients& refused);

}  // namespace rowtide::hub
