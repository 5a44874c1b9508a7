#pragma once

#include "api/server/route.h"
#include "hub/alerts/channels.h"
#include "hub/auth/sign_in.h"

// The hub's own routes. They borrow what they are given.

namespace rowtide::hub {

void add_session_routes(Routes& routes, SignIn& sign_in);
void add_user_routes(Routes& routes, Accounts& accounts);
void add_token_routes(Routes& routes, Accounts& accounts);
void add_admin_routes(Routes& routes, HubStore& store);
void add_notification_routes(Routes& routes, Hub& hub);
void add_channel_routes(Routes& routes, Channels& channels);

}  // namespace rowtide::hub
