#pragma once

#include <exception>

#include "api/server/route.h"

// How a request that failed is answered.

namespace rowtide::hub {

// Gives what a handler threw its status.
http::Refusal refusal_of(const std::exception& failure);

http::Response response_of(const http::Refusal& refusal, Dialect dialect);
Schema failure_schema(Dialect dialect);

}  // namespace rowtide::hub
