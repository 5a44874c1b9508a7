#include "hub/alerts/wording.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/random_id.h"

namespace rowtide::hub {
namespace {

std::string headline(const Notification& notification) {
  std::string kind = to_string(notification.kind);
  std::ranges::replace(kind, '_', ' ');
  return fmt::format("Rowtide {}{}{}", kind, notification.pipeline.empty() ? "" : ": ",
                     notification.pipeline);
}

std::string paragraphs(const Notification& notification) {
  constexpr std::size_t most_named = 10;
  const Problem& problem = notification.problem;
  std::string text = fmt::format("{} [{}]", problem.summary, problem.code);
  if (!problem.cause.empty()) text += "\nCause: " + problem.cause;
  if (!problem.fix.empty()) text += "\nFix: " + problem.fix;
  const std::vector<std::string>& entities = notification.entities;
  for (std::size_t i = 0; i < std::min(entities.size(), most_named); ++i)
    text += "\n- " + entities[i];
  if (entities.size() > most_named)
    text += fmt::format("\n- and {} more", entities.size() - most_named);
  return text;
}

// Escapes & < and >, so that a table's name cannot become a link or mention a whole channel.
std::string for_slack(const Notification& notification) {
  const std::string text =
      absl::StrReplaceAll(headline(notification) + "\n" + paragraphs(notification),
                          {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  return to_line({{"text", text}, {"mrkdwn", false}});
}

// The body is in Base64, so that no text of a user's can end it or pass the limit on a line.
std::string for_mail(const Channel& channel, const Notification& notification) {
  std::string subject = headline(notification);
  std::erase_if(subject, [](unsigned char c) { return !absl::ascii_isprint(c); });
  const std::string body =
      absl::Base64Escape(absl::StrReplaceAll(paragraphs(notification) + "\n", {{"\n", "\r\n"}}));
  return fmt::format(
      "Date: {}\r\nMessage-ID: <{}@rowtide>\r\nFrom: {}\r\nTo: {}\r\nSubject: {}\r\n"
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n{}\r\n",
      absl::FormatTime(absl::RFC1123_full, absl::FromChrono(notification.time),
                       absl::UTCTimeZone()),
      random_id(), channel.from, absl::StrJoin(channel.to, ",\r\n "), subject,
      absl::StrJoin(std::vector<std::string>(absl::StrSplit(body, absl::ByLength(76))), "\r\n"));
}

}  // namespace

std::string message_for(const Channel& channel, const Notification& notification) {
  if (channel.type == "mail") return for_mail(channel, notification);
  return channel.type == "slack" ? for_slack(notification) : to_line(notification);
}

}  // namespace rowtide::hub
