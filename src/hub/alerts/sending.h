#pragma once

#include "base/stop.h"
#include "hub/alerts/channel.h"

namespace rowtide::hub {

// Returns once the receiver has accepted the notification. Throws Error "channel.failed", which has
// Retry::without_row if the receiver objects to this one message and would take others.
void send_notification(const Channel& channel, const Notification& notification, Stop stop);

}  // namespace rowtide::hub
