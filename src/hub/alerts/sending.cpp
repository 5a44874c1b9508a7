#include "hub/alerts/sending.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <new>

#include "base/handle.h"
#include "hub/alerts/wording.h"

namespace rowtide::hub {
namespace {

class Transfer {
 public:
  Transfer(const Channel& channel, const Notification& notification)
      : channel_(channel), message_(message_for(channel, notification)) {
    if (!easy_) throw std::bad_alloc{};
    set(CURLOPT_URL, channel.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT, 20L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    // What a receiver says is never shown, so a channel cannot be used to read a server.
    set(
        CURLOPT_WRITEFUNCTION, +[](char*, std::size_t, std::size_t size, void*) { return size; });
    if (!channel.ca_file.empty()) set(CURLOPT_CAINFO, channel.ca_file.c_str());
    if (!channel.user.empty()) {
      set(CURLOPT_USERNAME, channel.user.c_str());
      set(CURLOPT_PASSWORD, channel.password.c_str());
    }
    channel.type == "mail" ? prepare_mail() : prepare_request();
  }

  void perform(Stop stop) {
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, &stop);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* token, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0;
        });
    const CURLcode outcome = curl_easy_perform(easy_.get());
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (outcome == CURLE_OK && status / 100 == 2) return;
    throw_if_stopped(stop);
    std::string cause = error_.front() == '\0' ? curl_easy_strerror(outcome) : error_.data();
    if (outcome == CURLE_OK) cause = fmt::format("It answered with status {}.", status);
    const bool is_about_message =
        outcome == CURLE_OK && (status == 400 || status == 413 || status == 422);
    throw Error({.code = "channel.failed",
                 .summary = fmt::format("Cannot send to {}.", channel_.origin()),
                 .cause = std::move(cause),
                 .fix = "Check the channel's URL and credentials. Redirects are not followed.",
                 .retry = is_about_message ? Retry::without_row : Retry::with_backoff});
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }

  void add_to_list(const std::string& item) {
    curl_slist* const head = curl_slist_append(list_.get(), item.c_str());
    if (head == nullptr) throw std::bad_alloc{};
    if (!list_) list_.reset(head);
  }

  void prepare_request() {
    add_to_list("Content-Type: application/json");
    if (channel_.user.empty() && !channel_.password.empty()) {
      add_to_list("Authorization: Bearer " + channel_.password);
    }
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "rowtide/" ROWTIDE_VERSION);
    set(CURLOPT_HTTPHEADER, list_.get());
    set(CURLOPT_POSTFIELDS, message_.c_str());
  }

  void prepare_mail() {
    for (const std::string& address : channel_.to) add_to_list(address);
    upload_.reset(fmemopen(message_.data(), message_.size(), "r"));
    if (!upload_) throw std::bad_alloc{};
    set(CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    set(CURLOPT_USE_SSL, static_cast<long>(channel_.tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
    set(CURLOPT_MAIL_FROM, channel_.from.c_str());
    set(CURLOPT_MAIL_RCPT, list_.get());
    set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);  // One who has left must not silence it for the rest.
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_READDATA, upload_.get());
  }

  const Channel& channel_;
  std::string message_;
  File upload_;
  Handle<curl_slist, curl_slist_free_all> list_;  // Of headers, or of recipients.
  std::array<char, CURL_ERROR_SIZE> error_{};
  Handle<CURL, curl_easy_cleanup> easy_{curl_easy_init()};
};

}  // namespace

void send_notification(const Channel& channel, const Notification& notification, Stop stop) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw std::bad_alloc{};
  Transfer(channel, notification).perform(stop);
}

}  // namespace rowtide::hub
