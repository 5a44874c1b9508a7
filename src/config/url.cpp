#include "config/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/percent.h"
#include "config/report.h"
#include "config/variables.h"

namespace rowtide {
namespace {

constexpr auto npos = std::string_view::npos;

// Returns the text before and after the character at `position`. For npos, the second part is
// empty.
std::pair<std::string_view, std::string_view> split_at(std::string_view text,
                                                       std::size_t position) {
  if (position == npos) return {text, ""};
  return {text.substr(0, position), text.substr(position + 1)};
}

std::uint16_t parse_port(std::string_view digits) {
  std::uint16_t port = 0;
  const char* const end = std::from_chars(digits.begin(), digits.end(), port).ptr;
  if (end != digits.end() || port == 0) refuse_url("A port is not a number from 1 to 65535.");
  return port;
}

Host parse_host(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  const std::size_t name_end = bracketed ? text.find(']') : 0;
  if (name_end == npos) refuse_url("An IPv6 address lacks its closing bracket.");
  const std::size_t colon = text.find(':', name_end);
  auto [name, port] = split_at(text, colon);
  if (port.contains(':')) refuse_url("A host has two colons. An IPv6 address goes in brackets.");
  if (bracketed && name.ends_with(']')) name = name.substr(1, name.size() - 2);

  Host host{.name = percent_decoded(name)};
  if (host.name.empty()) refuse_url("It names no host.");
  const bool plausible =
      host.name.starts_with('/') || std::ranges::all_of(host.name, [](char c) {
        return absl::ascii_isalnum(static_cast<unsigned char>(c)) || absl::StrContains("-._:%", c);
      });
  if (!plausible) refuse_url("A host holds a character that no host name has.");
  if (colon != npos) host.port = parse_port(port);
  return host;
}

std::optional<std::string> take_parameter(Url& url, std::string_view name) {
  const auto found = std::ranges::find(url.parameters, name, &Url::Parameter::name);
  if (found == url.parameters.end()) return std::nullopt;
  std::string value = std::move(found->value);
  url.parameters.erase(found);
  return value;
}

// Hosts may also come as `host` and `port` parameters, which is how sockets are usually named.
void read_hosts(Url& url, std::string list) {
  if (list.empty()) list = take_parameter(url, "host").value_or("");
  const std::optional<std::string> port = take_parameter(url, "port");
  for (const absl::string_view text : absl::StrSplit(list, ',')) {
    Host& host = url.endpoint.hosts.emplace_back(parse_host({text.data(), text.size()}));
    if (!port) continue;
    if (host.port) refuse_url("It gives the port twice.");
    host.port = parse_port(*port);
  }
}

std::string with_leading_variable_replaced(std::string_view text, const LoadContext& context) {
  std::string url(text);
  absl::StripAsciiWhitespace(&url);
  if (!url.starts_with("${")) return url;
  const std::size_t size = std::min(url.find('}'), url.size() - 1) + 1;
  std::string value = expand_variables(url.substr(0, size), context);
  absl::StripAsciiWhitespace(&value);
  return url.replace(0, size, absl::StrReplaceAll(value, {{"${", "$${"}}));
}

}  // namespace

Url parse_url(std::string_view text, const LoadContext& context) {
  constexpr std::size_t longest_url = std::size_t{16} * 1024;
  const std::string whole = with_leading_variable_replaced(text, context);
  if (whole.size() > longest_url) refuse_url("It is longer than 16 kB.");
  expand_variables(whole, context);  // Names every unset variable, not just the first part's.
  const auto decoded = [&](std::string_view part) {
    return expand_variables(part, context, percent_decoded);
  };

  const std::size_t scheme_end = whole.find("://");
  if (scheme_end == npos) refuse_url("It does not start with a scheme and ://.");
  const std::string_view rest = std::string_view(whole).substr(scheme_end + 3);
  const auto [place, query] = split_at(rest, rest.find('?'));
  const auto [authority, path] = split_at(place, place.find('/'));
  // What looks like a host here is the start of a password, and must go no further.
  if (path.contains('@')) refuse_url("An @ follows a /, as when a password holds a /.");

  Url url;
  url.endpoint.scheme = absl::AsciiStrToLower(whole.substr(0, scheme_end));
  url.endpoint.database = decoded(path.ends_with('/') ? path.substr(0, path.size() - 1) : path);
  std::string_view hosts = authority;
  if (const std::size_t at = authority.rfind('@'); at != npos) {
    const std::string_view login = authority.substr(0, at);
    const auto [user, password] = split_at(login, login.find(':'));
    url.endpoint.user = decoded(user);
    if (user.contains("${") && url.endpoint.user.contains(':')) {
      refuse_url("One variable holds both the user and the password. Use one for each.");
    }
    url.endpoint.password = decoded(password);
    hosts.remove_prefix(at + 1);
  }

  bool suspect = query.contains('@');
  for (const absl::string_view pair :
       absl::StrSplit(absl::string_view(query.data(), query.size()), '&', absl::SkipEmpty())) {
    if (!absl::StrContains(pair, '=')) refuse_url("A parameter is not written as name=value.");
    const auto [name, value] = split_at({pair.data(), pair.size()}, pair.find('='));
    url.parameters.push_back({percent_decoded(name), decoded(value), suspect});
    suspect = suspect || absl::StrContains(absl::AsciiStrToLower(pair), "password=");
  }
  read_hosts(url, expand_variables(hosts, context));
  return url;
}

}  // namespace rowtide
