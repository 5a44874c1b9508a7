#include "hub/alerts/sending.h"

#include <fmt/core.h>

#include <cstdio>
#include <new>
#include <string>
#include <vector>

#include "base/handle.h"
#include "base/problem.h"
#include "clients/curl/client.h"
#include "hub/alerts/wording.h"

namespace rowtide::hub {
namespace {

void prepare_request(curl::Client& client, const Channel& channel, const std::string& message) {
  std::vector<std::string> headers{"Content-Type: application/json"};
  if (channel.user.empty() && !channel.password.empty()) {
    headers.push_back("Authorization: Bearer " + channel.password);
  }
  client.begin(channel.url, "http,https");
  client.set(CURLOPT_USERAGENT, "rowtide/" ROWTIDE_VERSION);
  client.set_list(CURLOPT_HTTPHEADER, headers);
  client.set(CURLOPT_POSTFIELDS, message.c_str());
}

void prepare_mail(curl::Client& client, const Channel& channel, std::FILE* message) {
  if (message == nullptr) throw std::bad_alloc{};
  client.begin(channel.url, "smtp,smtps");
  client.set(CURLOPT_USE_SSL, static_cast<long>(channel.tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
  client.set(CURLOPT_MAIL_FROM, channel.from.c_str());
  client.set_list(CURLOPT_MAIL_RCPT, channel.to);
  // An address that the server rejects must not keep the mail from the other recipients.
  client.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  client.set(CURLOPT_UPLOAD, 1L);
  client.set(CURLOPT_READDATA, message);
}

}  // namespace

void send_notification(const Channel& channel, const Notification& notification, Stop stop) {
  std::string message = message_for(channel, notification);
  File upload;
  curl::Client client;
  if (channel.type == "mail") {
    upload.reset(fmemopen(message.data(), message.size(), "r"));
    prepare_mail(client, channel, upload.get());
  } else {
    prepare_request(client, channel, message);
  }
  client.set(CURLOPT_NOSIGNAL, 1L);
  client.set(CURLOPT_TIMEOUT, 20L);
  if (!channel.ca_file.empty()) client.set(CURLOPT_CAINFO, channel.ca_file.c_str());
  if (!channel.user.empty()) {
    client.set(CURLOPT_USERNAME, channel.user.c_str());
    client.set(CURLOPT_PASSWORD, channel.password.c_str());
  }

  // The reply's body is never shown, so a channel cannot be used to read from a server.
  const curl::Result reply = client.perform(curl::Client::discard_body, stop);
  const bool is_answered = reply.code == CURLE_OK;
  if (is_answered && reply.status / 100 == 2) return;
  throw_if_stopped(stop);
  const bool is_about_message =
      is_answered && (reply.status == 400 || reply.status == 413 || reply.status == 422);
  throw Error({.code = "channel.failed",
               .summary = fmt::format("Cannot send to {}.", channel.origin()),
               .cause = is_answered ? fmt::format("It answered with status {}.", reply.status)
                                    : reply.error,
               .fix = "Check the channel's URL and credentials. Redirects are not followed.",
               .retry = is_about_message ? Retry::without_row : Retry::with_backoff});
}

}  // namespace rowtide::hub
