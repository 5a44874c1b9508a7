#pragma once

#include "api/server/route.h"

// What a request carries, checked against its route's declaration. These throw http::Refusal.

namespace rowtide::api {

Json query_of(const http::Request& request, const Route& route);
Json body_of(const http::Request& request, const Route& route);

}  // namespace rowtide::api
