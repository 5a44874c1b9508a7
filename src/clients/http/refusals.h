#pragma once

#include "clients/http/server.h"

// What a server answers a request that never reaches its Service.
namespace rowtide::http {

Refusal header_too_large(const Limits& limits);
Refusal body_too_large(const Limits& limits);
Refusal too_many_connections(const Limits& limits);
Refusal too_many_large_bodies(const Limits& limits);
Refusal too_slow(const Limits& limits);
Refusal malformed(std::string cause);
Refusal needs_tls();

}  // namespace rowtide::http
