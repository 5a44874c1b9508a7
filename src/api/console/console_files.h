#pragma once

#include <optional>

#include "api/server/route.h"
#include "clients/http/message.h"

// Serves the web console, which holds no data and so needs no sign-in.

namespace rowtide::api {

// The console's file at the request's path, or its index page if a browser asks for a path that no
// route has. A browser also gets that page at "/", where other clients get Kafka Connect's route.
// Nothing if the request is not for the console.
std::optional<http::Response> console_response(const http::Request& request, bool has_route);

void add_setup_page(Routes& routes);

}  // namespace rowtide::api
