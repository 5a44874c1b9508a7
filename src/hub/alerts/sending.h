#pragma once

#include "base/stop.h"
#include "hub/alerts/channel.h"

namespace rowtide::hub {

// Returns once the receiver has taken it. Throws Error "channel.failed", with Retry::without_row if
// the receiver objects to this message and not to all.
void send_notification(const Channel& channel, const Notification& notification, Stop stop);

}  // namespace rowtide::hub
