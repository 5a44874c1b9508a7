#pragma once

#include "api/server/route.h"
#include "hub/alerts/channels.h"
#include "hub/auth/accounts.h"
#include "hub/auth/sign_in.h"
#include "hub/hub.h"

// The routes that every hub has, apart from those about pipelines. Their handlers keep references
// to the arguments.

namespace rowtide::api {

void add_session_routes(Routes& routes, hub::SignIn& sign_in);
void add_user_routes(Routes& routes, hub::Accounts& accounts);
void add_token_routes(Routes& routes, hub::Accounts& accounts);
void add_admin_routes(Routes& routes, hub::HubStore& store);
void add_notification_routes(Routes& routes, hub::Hub& hub);
void add_channel_routes(Routes& routes, hub::Channels& channels);
// Adds the route that describes all of `routes`, and itself, in OpenAPI 3.1. It must come last.
void add_openapi_route(Routes& routes);

}  // namespace rowtide::api
