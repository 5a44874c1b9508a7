#include "api/console/console_files.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "api/console/files.h"

namespace rowtide::api {
namespace {

constexpr std::string_view page_path = "index.html";
constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::optional<http::Response> file_response(const http::Request& request, std::string_view path) {
  const auto files = console::files();
  const auto file = std::ranges::find(files, path, &console::File::path);
  if (file == files.end()) return std::nullopt;

  const bool takes_gzip = request.header("accept-encoding").contains("gzip");
  http::Response response{
      .headers = {{"Content-Type", std::string(file->media_type)}, {"Vary", "Accept-Encoding"}},
      .body = std::string(takes_gzip ? file->gzipped : file->plain)};
  if (takes_gzip) response.headers.emplace_back("Content-Encoding", "gzip");
  if (path == page_path) {
    response.headers.emplace_back("Content-Security-Policy", page_policy);
  } else {
    response.headers.emplace_back("Cache-Control", "public, max-age=31536000, immutable");
  }
  return response;
}

bool wants_page(const http::Request& request, bool has_route) {
  if (!request.header("accept").contains("text/html")) return false;
  // Java's HTTP client, too, says that it accepts HTML.
  if (request.path.empty()) return request.header("authorization").empty();
  return !has_route && request.path.front() != "api" && request.path.front() != "assets";
}

Reply setup_page(Call& call) {
  std::optional<http::Response> page = file_response(call.request, page_path);
  if (page) return {std::move(*page)};
  throw http::Refusal(404, {.code = "hub.no_console",
                            .summary = "This program was built without its console.",
                            .fix = "Send the link's secret to POST /api/v1/setup."});
}

}  // namespace

std::optional<http::Response> console_response(const http::Request& request, bool has_route) {
  if (request.method != "GET") return std::nullopt;
  if (wants_page(request, has_route)) return file_response(request, page_path);
  return has_route ? std::nullopt : file_response(request, absl::StrJoin(request.path, "/"));
}

void add_setup_page(Routes& routes) {
  routes.push_back({.id = "get_setup_page",
                    .method = "GET",
                    .path = "/setup",
                    .tag = "Sign-in",
                    .summary = "The page that a set-up link opens",
                    .role = hub::Role::anyone,
                    .reply_type = "text/html",
                    .handle = setup_page});
}

}  // namespace rowtide::api
