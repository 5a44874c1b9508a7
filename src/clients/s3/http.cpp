#include "clients/s3/http.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <sodium.h>

#include <array>
#include <new>

#include "base/handle.h"
#include "base/problem.h"

namespace rowtide::s3 {
namespace {

constexpr std::size_t largest_answer = std::size_t{1} << 20;

using HeaderList = Handle<curl_slist, curl_slist_free_all>;

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                     bytes.size());
  std::array<char, 2 * crypto_hash_sha256_BYTES + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size());
}

bool has_body(const Request& request) {
  return request.method == "PUT" || request.method == "POST";
}

HeaderList headers_of(const Request& request) {
  std::vector<std::string> lines = request.headers;
  if (has_body(request)) lines.emplace_back("content-type: application/octet-stream");
  // S3 insists on this header, and libcurl 7.88 does not add it.
  if (request.signer) lines.push_back("x-amz-content-sha256: " + sha256_hex(request.body));
  HeaderList list;
  for (const std::string& line : lines) {
    curl_slist* const head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc{};
    if (!list) list.reset(head);
  }
  return list;
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* response) {
  std::string& body = static_cast<Response*>(response)->body;
  if (body.size() + size > largest_answer) return 0;
  body.append(data, size);
  return size;
}

void configure(CURL* easy, const Request& request) {
  const long patience = request.patience.count();
  curl_easy_reset(easy);
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, patience);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, patience);
  if (request.avoids_proxy) curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
  if (!request.ca_file.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, request.ca_file.c_str());
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);  // Or the system's would be trusted too.
  }
  if (has_body(request)) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  if (const auto& signer = request.signer) {
    curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer->region).c_str());
    curl_easy_setopt(easy, CURLOPT_USERNAME, signer->key_id.c_str());
    curl_easy_setopt(easy, CURLOPT_PASSWORD, signer->secret.c_str());
  }
}

// In short slices, so that a stop is noticed.
CURLcode perform(CURLM* multi, CURL* easy, Stop stop) {
  curl_multi_add_handle(multi, easy);
  int running = 1;
  while (curl_multi_perform(multi, &running) == CURLM_OK && running > 0 && !stop.stop_requested()) {
    curl_multi_poll(multi, nullptr, 0, /*timeout_ms=*/50, nullptr);
  }
  int queued = 0;
  const CURLMsg* const message = curl_multi_info_read(multi, &queued);
  const CURLcode outcome = message == nullptr ? CURLE_ABORTED_BY_CALLBACK : message->data.result;
  curl_multi_remove_handle(multi, easy);
  throw_if_stopped(stop);
  return outcome;
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::element(std::string_view name) const {
  const std::string tag = fmt::format("<{}>", name);
  const std::size_t found = body.find(tag);
  if (found == std::string::npos) return {};
  const std::size_t start = found + tag.size();
  return body.substr(start, body.find('<', start) - start);
}

struct Http::Handles {
  Handle<CURLM, curl_multi_cleanup> multi{curl_multi_init()};
  std::array<char, CURL_ERROR_SIZE> error{};
  Handle<CURL, curl_easy_cleanup> easy{curl_easy_init()};
};

Http::Http() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  handles_ = std::make_unique<Handles>();
  if (started != CURLE_OK || !handles_->multi || !handles_->easy) throw std::bad_alloc{};
}

Http::~Http() = default;

Response Http::send(const Request& request, Stop stop) {
  CURL* const easy = handles_->easy.get();
  const HeaderList headers = headers_of(request);
  Response response;
  handles_->error.front() = '\0';
  configure(easy, request);
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, handles_->error.data());
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &response);

  if (const CURLcode outcome = perform(handles_->multi.get(), easy, stop); outcome != CURLE_OK) {
    const bool has_detail = handles_->error.front() != '\0';
    return {.is_tls_failure =
                outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE,
            .body = has_detail ? handles_->error.data() : curl_easy_strerror(outcome)};
  }
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &response.status);
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(easy, CURLH_HEADER, -1, header)) != nullptr) {
    response.headers.emplace(absl::AsciiStrToLower(header->name), header->value);
  }
  return response;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || std::string_view("-._~").contains(c) || kept.contains(c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace rowtide::s3
