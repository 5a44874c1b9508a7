#pragma once

#include "api/server/route.h"

namespace rowtide::hub {

// Adds the route that describes all of `routes`, and itself, in OpenAPI 3.1.
void add_openapi_route(Routes& routes);

}  // namespace rowtide::hub
