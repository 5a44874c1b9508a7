#include "clients/http/message.h"

#include <algorithm>

#include "base/percent.h"

namespace rowtide::http {
namespace {

[[noreturn]] void refuse_target(std::string cause) {
  throw Refusal(400, {.code = "http.bad_url",
                      .summary = "The request's URL is not well formed.",
                      .cause = std::move(cause),
                      .fix = "Percent-encode each name and value in it."});
}

std::string decoded(std::string_view text) {
  if (text.contains('\0') || text.contains("%00")) refuse_target("It holds a zero byte.");
  try {
    return percent_decoded(text);
  } catch (const Error&) {
    refuse_target("A % is not followed by two hexadecimal digits.");
  }
}

std::pair<std::string_view, std::string_view> split_at(std::string_view text, char separator) {
  const std::size_t at = std::min(text.find(separator), text.size());
  return {text.substr(0, at), text.substr(std::min(at + 1, text.size()))};
}

}  // namespace

std::string_view Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::string_view Request::cookie(std::string_view name) const {
  for (std::string_view cookies = header("cookie"); !cookies.empty();) {
    const auto [cookie, rest] = split_at(cookies, ';');
    const auto [key, value] = split_at(cookie, '=');
    if (key.substr(std::min(key.find_first_not_of(' '), key.size())) == name) return value;
    cookies = rest;
  }
  return {};
}

void parse_target(std::string_view target, Request& request) {
  auto [path, query] = split_at(target, '?');
  if (!path.starts_with('/')) refuse_target("It does not start with a slash.");
  // A slash at the end means nothing.
  for (path.remove_prefix(1); !path.empty();) {
    const auto [segment, rest] = split_at(path, '/');
    request.path.push_back(decoded(segment));
    path = rest;
  }
  while (!query.empty()) {
    const auto [parameter, rest] = split_at(query, '&');
    query = rest;
    if (parameter.empty()) continue;
    std::string spaced(parameter);
    std::ranges::replace(spaced, '+', ' ');
    const auto [name, value] = split_at(spaced, '=');
    request.query.emplace_back(decoded(name), decoded(value));
  }
}

}  // namespace rowtide::http
