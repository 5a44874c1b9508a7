#pragma once

#include "api/routes/chapter.h"

// What replies show of checks and previews.

namespace rowtide::api {

// What a change would do to the entities that were checked.
Schema preview_schema();
Json preview_view(const Preflight& preflight);

Schema checks_schema();
// `checks` are from supervisor::add_checks().
Json checks_view(Json checks);

}  // namespace rowtide::api
