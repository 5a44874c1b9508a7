#include "hub/alerts/channel.h"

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
    require_of_channel(scheme == "http" || scheme == "https",
                       "The channel's `url` is not a web URL.",
                       "Give one that starts with https:// or http://.");
    require_of_channel(from.empty() && to.empty(), "Only mail has `from` and `to`.",
                       "Leave them out.");
    return;
  }
  require_of_channel(scheme == "smtp" || scheme == "smtps",
                     "The channel's `url` is no mail server's.",
                     "Write it as smtp://HOST:587 or smtps://HOST:465.");
  require_of_channel(!from.empty() && !to.empty(), "Mail needs `from` and `to`.",
                     "Give the sender's address, and a list of recipients.");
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
