#include "hub/alerts/channel.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <curl/curl.h>

#include <algorithm>
#include <utility>

#include "base/handle.h"

namespace rowtide::hub {
namespace {

// Empty if the URL lacks that part or is not valid.
std::string url_part(const std::string& url, CURLUPart part) {
  const Handle<CURLU, curl_url_cleanup> parsed(curl_url());
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK) {
    curl_url_get(parsed.get(), part, &text, 0);
  }
  const Handle<char, curl_free> owned(text);
  return owned ? owned.get() : "";
}

void require_of_channel(bool holds, std::string summary, std::string fix) {
  if (holds) return;
  throw Error({.code = "config.channel", .summary = std::move(summary), .fix = std::move(fix)});
}

}  // namespace

bool Channel::wants(const Notification& notification) const {
  const auto admits = [](const std::vector<std::string>& names, const std::string& one) {
    return names.empty() || std::ranges::count(names, one) > 0;
  };
  return admits(kinds, to_string(notification.kind)) && admits(pipelines, notification.pipeline);
}

std::string Channel::origin() const {
  const std::string port = url_part(url, CURLUPART_PORT);
  return url_part(url, CURLUPART_SCHEME) + "://" + url_part(url, CURLUPART_HOST) +
         (port.empty() ? "" : ":" + port);
}

void Channel::validate() const {
  const std::string scheme = url_part(url, CURLUPART_SCHEME);
  if (type != "mail") {
    require_of_channel(scheme == "http" || scheme == "https", "`url` must be a web address.",
                       "Give one that starts with https:// or http://.");
    require_of_channel(from.empty() && to.empty(), "Only mail has `from` and `to`.",
                       "Leave them out.");
    return;
  }
  require_of_channel(scheme == "smtp" || scheme == "smtps", "`url` must name a mail server.",
                     "Write it as smtp://HOST:587 or smtps://HOST:465.");
  require_of_channel(!from.empty(), "`from` must not be empty.", "Give the sender's address.");
  require_of_channel(!to.empty(), "`to` must not be empty.", "Give one address or several.");
}

std::optional<Problem> Channel::unknown_pipelines(std::span<const std::string> existing) const {
  std::vector<std::string> unknown = pipelines;
  std::erase_if(unknown, [&](const auto& one) { return std::ranges::count(existing, one) > 0; });
  if (unknown.empty()) return std::nullopt;
  return Problem{.code = "channel.unknown_pipeline",
                 .summary = unknown.size() == pipelines.size()
                                ? "This channel sends nothing."
                                : "This channel waits for a missing pipeline.",
                 .cause = "The hub has no pipeline named " + absl::StrJoin(unknown, " or ") + ".",
                 .fix = "Edit the channel, and choose from the pipelines that exist."};
}

void Channel::require_exact_case(std::span<const std::string> existing) const {
  for (const std::string& typed : pipelines) {
    if (std::ranges::count(existing, typed) > 0) continue;
    for (const std::string& real : existing) {
      require_of_channel(!absl::EqualsIgnoreCase(typed, real),
                         "`pipelines` names " + typed + ", which does not exist.",
                         "Did you mean " + real + "? Letter case counts.");
    }
  }
}

void to_json(Json& out, const Channel& channel) {
  out = {{"name", channel.name},
         {"type", channel.type},
         {"url", channel.url},
         {"user", channel.user},
         {"password", channel.password},
         {"ca_file", channel.ca_file},
         {"kinds", channel.kinds},
         {"pipelines", channel.pipelines},
         {"from", channel.from},
         {"to", channel.to},
         {"tls", channel.tls}};
}

void from_json(const Json& in, Channel& channel) {
  const std::vector<std::string> none;
  channel = {.name = in.at("name"),
             .type = in.value("type", ""),
             .url = in.value("url", ""),
             .user = in.value("user", ""),
             .password = in.value("password", ""),
             .ca_file = in.value("ca_file", ""),
             .kinds = in.value("kinds", none),
             .pipelines = in.value("pipelines", none),
             .from = in.value("from", ""),
             .to = in.value("to", none),
             .tls = in.value("tls", true)};
}

}  // namespace rowtide::hub
