#pragma once

#include <optional>

#include "api/server/route.h"
#include "clients/http/message.h"

// Serves the web console, which holds no data and so needs no sign-in.

namespace rowtide::hub {

// One of its files, or its page if a browser asks for a path that no route has. The page also has
// "/", except for clients of Kafka Connect's route there.
std::optional<http::Response> console_response(const http::Request& request, bool has_route);

void add_setup_page(Routes& routes);

}  // namespace rowtide::hub
