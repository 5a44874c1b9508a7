#include "clients/http/limits.h"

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

Refusal Limits::header_too_large() const {
  return {431,
          {.code = "http.header_too_large",
           .summary = fmt::format("The URL and the headers are over {} KiB.", header_bytes >> 10),
           .fix = "Shorten the URL, or clear this site's cookies."}};
}

Refusal Limits::body_too_large() const {
  return {413,
          {.code = "http.body_too_large",
           .summary = fmt::format("The request's body is over {} MiB.", body_bytes >> 20),
           .fix = "Send it in parts. A wildcard, as `sales.*`, stands for many tables."}};
}

Refusal Limits::too_many_connections() const {
  return busy("http.too_many_connections",
              fmt::format("The server has {} connections open, and takes no more.", connections));
}

Refusal Limits::too_many_large_bodies() const {
  return busy("http.too_many_uploads",
              fmt::format("The server is taking {} large requests already.", large_bodies));
}

Refusal Limits::too_slow() const {
  using Seconds = std::chrono::duration<double>;
  return {408,
          {.code = "http.too_slow",
           .summary = "The request took too long to arrive.",
           .cause = fmt::format("Its headers may take {:g} s, and its body {:g} s.",
                                Seconds(header_time).count(), Seconds(body_time).count()),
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
