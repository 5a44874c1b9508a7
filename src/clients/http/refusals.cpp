#include "clients/http/refusals.h"

#include <fmt/core.h>

namespace rowtide::http {
namespace {

Refusal busy(std::string code, std::string summary) {
  return {503,
          {.code = std::move(code),
           .summary = std::move(summary),
           .fix = "Try again in a moment, with fewer requests at once.",
           .retry = Retry::with_backoff},
          {{"Retry-After", "1"}}};
}

}  // namespace

Refusal header_too_large(const Limits& limits) {
  return {431,
          {.code = "http.header_too_large",
           .summary =
               fmt::format("The URL and the headers are over {} KiB.", limits.header_bytes >> 10),
           .fix = "Shorten the URL, or clear this site's cookies."}};
}

Refusal body_too_large(const Limits& limits) {
  return {413,
          {.code = "http.body_too_large",
           .summary = fmt::format("The request's body is over {} MiB.", limits.body_bytes >> 20),
           .fix = "Send it in parts. A wildcard, as `sales.*`, stands for many tables."}};
}

Refusal too_many_connections(const Limits& limits) {
  return busy(
      "http.too_many_connections",
      fmt::format("The server has {} connections open, and takes no more.", limits.connections));
}

Refusal too_many_large_bodies(const Limits& limits) {
  return busy("http.too_many_uploads",
              fmt::format("The server is taking {} large requests already.", limits.large_bodies));
}

Refusal too_slow(const Limits& limits) {
  using Seconds = std::chrono::duration<double>;
  return {
      408,
      {.code = "http.too_slow",
       .summary = "The request took too long to arrive.",
       .cause = fmt::format("Its headers may take {:g} s, and its body {:g} s.",
                            Seconds(limits.header_time).count(), Seconds(limits.body_time).count()),
       .fix = "Check the network, and that Content-Length is the body's length.",
       .retry = Retry::with_backoff}};
}

Refusal malformed(std::string cause) {
  return {400,
          {.code = "http.malformed",
           .summary = "The request is not well-formed HTTP/1.1.",
           .cause = std::move(cause),
           .fix = "Check the client, and that its URL starts as the server's does."}};
}

Refusal needs_tls() {
  return {400,
          {.code = "http.needs_tls",
           .summary = "This port takes HTTPS only.",
           .fix = "Start the URL with https://."}};
}

}  // namespace rowtide::http
