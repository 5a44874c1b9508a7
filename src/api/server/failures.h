#pragma once

#include <exception>

#include "api/server/route.h"

// How a request that failed is answered.

namespace rowtide::api {

// Chooses the HTTP status for what a handler threw. An http::Refusal keeps its own, and each type
// in hub/errors.h has one. Any other Error is 400 for bad input, 503 for a failure of the hub's
// storage or cluster, and otherwise 422.
http::Refusal refusal_of(const std::exception& failure);

http::Response response_of(const http::Refusal& refusal, Dialect dialect);
Schema failure_schema(Dialect dialect);

}  // namespace rowtide::api
