#include "hub/alerts/sending.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>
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

// libcurl does not report which recipients a server has refused, so this follows its trace of the
// dialogue. It keeps only the answers to RCPT, because other lines hold the password.
struct RecipientTrace {
  static int follow(CURL* /*easy*/, curl_infotype type, char* data, std::size_t size, void* own) {
    auto& trace = *static_cast<RecipientTrace*>(own);
    if (type == CURLINFO_HEADER_OUT) trace.on_command({data, size});
    if (type == CURLINFO_HEADER_IN) trace.on_answer({data, size});
    return 0;
  }

  void on_command(std::string_view line) {
    is_about_recipient = line.starts_with("RCPT TO:") && asked < recipients.size();
    if (is_about_recipient) ++asked;
  }

  void on_answer(std::string_view line) {
    constexpr std::size_t longest_answer = 200;
    if (!is_about_recipient || line.starts_with('2')) return;
    std::string answer(line.substr(0, longest_answer));
    std::erase_if(answer, [](unsigned char c) { return !absl::ascii_isprint(c); });
    refused.try_emplace(recipients[asked - 1], answer);
  }

  bool has_refused_all() const {
    const auto is_refused = [&](const std::string& one) { return refused.contains(one); };
    return !refused.empty() && std::ranges::all_of(recipients, is_refused);
  }

  std::span<const std::string> recipients;  // libcurl asks for them in this order.
  std::size_t asked = 0;
  bool is_about_recipient = false;
  RefusedRecipients refused;
};

void prepare_mail(curl::Client& client, const Channel& channel, RecipientTrace& trace,
                  std::FILE* message) {
  if (message == nullptr) throw std::bad_alloc{};
  client.begin(channel.url, "smtp,smtps");
  client.set(CURLOPT_USE_SSL, static_cast<long>(channel.tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
  client.set(CURLOPT_MAIL_FROM, channel.from.c_str());
  client.set_list(CURLOPT_MAIL_RCPT, trace.recipients);
  // An address that the server rejects must not keep the mail from the other recipients.
  client.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  client.set(CURLOPT_UPLOAD, 1L);
  client.set(CURLOPT_READDATA, message);
  client.set(CURLOPT_DEBUGFUNCTION, RecipientTrace::follow);
  client.set(CURLOPT_DEBUGDATA, &trace);
  client.set(CURLOPT_VERBOSE, 1L);
}

std::string advice_on(const Channel& channel, CURLcode failure) {
  if (failure == CURLE_PEER_FAILED_VERIFICATION) {
    return "Use the host name that its certificate has. If a private authority issued that, give "
           "the authority's certificate as the channel's CA file.";
  }
  if (failure == CURLE_SSL_CACERT_BADFILE) {
    return "Give the path of a PEM file that the hub can read as the channel's CA file.";
  }
  if (channel.type == "mail") return "Check the channel's URL, sender and login.";
  return "Check the channel's URL and credentials. Redirects are not followed.";
}

}  // namespace

RefusedRecipients send_notification(const Channel& channel, std::span<const std::string> recipients,
                                    const Notification& notification, Stop stop) {
  std::string message = message_for(channel, notification);
  File upload;
  RecipientTrace trace{.recipients = recipients};
  curl::Client client;
  if (channel.type == "mail") {
    upload.reset(fmemopen(message.data(), message.size(), "r"));
    prepare_mail(client, channel, trace, upload.get());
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
  if ((is_answered && reply.status / 100 == 2) || trace.has_refused_all()) return trace.refused;
  throw_if_stopped(stop);
  const bool is_about_message =
      is_answered && (reply.status == 400 || reply.status == 413 || reply.status == 422);
  throw Error({.code = "channel.failed",
               .summary = fmt::format("Cannot send to {}.", channel.origin()),
               .cause = is_answered ? fmt::format("It answered with status {}.", reply.status)
                                    : reply.error,
               .fix = advice_on(channel, reply.code),
               .retry = is_about_message ? Retry::without_row : Retry::with_backoff});
}

std::optional<Problem> refusal_problem(const Channel& channel, const RefusedRecipients& refused) {
  if (refused.empty()) return std::nullopt;
  const bool has_others = std::ranges::any_of(
      channel.to, [&](const std::string& address) { return !refused.contains(address); });
  const bool is_temporary =
      std::ranges::any_of(refused, [](const auto& one) { return one.second.starts_with('4'); });
  return Problem{
      .code = "channel.recipient_refused",
      .summary = has_others ? "The mail server refuses some recipients. The others get the mail."
                            : "The mail server refuses every recipient.",
      .cause = absl::StrJoin(refused, "\n", absl::PairFormatter(": ")),
      .fix = "Correct or remove each refused address, or have the mail server accept it.",
      .retry = is_temporary || !has_others ? Retry::with_backoff : Retry::after_fix};
}

}  // namespace rowtide::hub
