#pragma once

#include <curl/curl.h>

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "base/handle.h"
#include "base/stop.h"

namespace rowtide::curl {

// How a transfer ended.
struct Result {
  CURLcode code = CURLE_OK;
  std::string error;  // libcurl's explanation, unless `code` is CURLE_OK.
  long status = 0;    // The server's last HTTP or SMTP status.
  std::string body;
};

// Runs libcurl transfers one at a time, and keeps its connections open between them. A transfer is
// begin(), then its options, then perform(). Options that the caller does not set keep libcurl's
// defaults, so no redirect is followed.
class Client {
 public:
  static constexpr std::size_t discard_body = 0;

  Client();

  // Resets all options. `protocols` lists the schemes that `url` may have, as in "http,https".
  void begin(const std::string& url, const char* protocols);
  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }
  // Sets an option that takes a list, such as CURLOPT_HTTPHEADER. A transfer has at most one.
  void set_list(CURLoption option, std::span<const std::string> items);

  // Fails the transfer if the reply's body exceeds `largest_body`, unless that is `discard_body`.
  // Throws Cancelled if `stop` is triggered and the transfer has not succeeded.
  Result perform(std::size_t largest_body, Stop stop);
  // The headers of the last reply, by their names in lower case.
  std::map<std::string, std::string> reply_headers() const;

  // For Pool. libcurl replaces a broken connection by itself.
  bool reusable() const { return true; }

 private:
  Handle<CURLM, curl_multi_cleanup> multi_;
  Handle<curl_slist, curl_slist_free_all> list_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Handle<CURL, curl_easy_cleanup> easy_;
};

}  // namespace rowtide::curl
