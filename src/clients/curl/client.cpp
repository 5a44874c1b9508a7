#include "clients/curl/client.h"

#include <absl/strings/ascii.h>

#include <new>
#include <utility>

namespace rowtide::curl {
namespace {

struct Download {
  std::size_t limit = 0;
  std::string body;
};

std::size_t receive_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& [limit, body] = *static_cast<Download*>(context);
  if (limit == Client::discard_body) return size;
  if (body.size() + size > limit) return 0;
  body.append(data, size);
  return size;
}

}  // namespace

Client::Client() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_.reset(curl_multi_init());
  easy_.reset(curl_easy_init());
  if (started != CURLE_OK || !multi_ || !easy_) throw std::bad_alloc{};
}

void Client::begin(const std::string& url, const char* protocols) {
  curl_easy_reset(easy_.get());
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, protocols);
}

void Client::set_list(CURLoption option, std::span<const std::string> items) {
  list_.reset();
  for (const std::string& item : items) {
    curl_slist* const head = curl_slist_append(list_.get(), item.c_str());
    if (head == nullptr) throw std::bad_alloc{};
    if (!list_) list_.reset(head);
  }
  set(option, list_.get());
}

Result Client::perform(std::size_t largest_body, Stop stop) {
  Download download{.limit = largest_body};
  error_.front() = '\0';
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_WRITEFUNCTION, receive_body);
  set(CURLOPT_WRITEDATA, &download);

  // The multi interface waits in short slices, so that a stop is noticed.
  CURLM* const multi = multi_.get();
  curl_multi_add_handle(multi, easy_.get());
  int running = 1;
  while (curl_multi_perform(multi, &running) == CURLM_OK && running > 0 && !stop.stop_requested()) {
    curl_multi_poll(multi, nullptr, 0, /*timeout_ms=*/50, nullptr);
  }
  int queued = 0;
  const CURLMsg* const message = curl_multi_info_read(multi, &queued);
  Result result{.code = message == nullptr ? CURLE_ABORTED_BY_CALLBACK : message->data.result,
                .body = std::move(download.body)};
  curl_multi_remove_handle(multi, easy_.get());

  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &result.status);
  if (result.code == CURLE_OK) return result;
  throw_if_stopped(stop);
  result.error = error_.front() == '\0' ? curl_easy_strerror(result.code) : error_.data();
  return result;
}

std::map<std::string, std::string> Client::reply_headers() const {
  std::map<std::string, std::string> headers;
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr) {
    headers.emplace(absl::AsciiStrToLower(header->name), header->value);
  }
  return headers;
}

}  // namespace rowtide::curl
