#include "clients/s3/bucket.h"

#include <fmt/core.h>

#include <random>
#include <utility>

#include "base/percent.h"
#include "clients/s3/errors.h"

namespace rowtide::s3 {

Bucket::Bucket(const Settings& settings)
    : location_(Location::of(settings)),
      ca_file_(settings.text("s3_ca_file")),
      part_size_(static_cast<std::size_t>(settings.integer("s3_part_size"))),
      credentials_(settings),
      clients_(requests_at_once, [](Stop) { return std::make_unique<curl::Client>(); }) {}

void Bucket::try_listing(Stop stop) {
  const std::string query = "/?list-type=2&max-keys=1&prefix=" + percent_encoded(location_.prefix);
  send({.url = location_.url + query}, "s3:ListBucket", stop);
}

void Bucket::put(const std::string& key, std::string_view content, Stop stop) {
  if (content.size() > part_size_) {
    put_in_parts(key, content, stop);
  } else {
    send({.method = "PUT", .url = url_for(key), .body = content}, "s3:PutObject", stop);
  }
}

std::string Bucket::get(const std::string& key, Stop stop) {
  return send({.url = url_for(key)}, "s3:GetObject", stop).body;
}

void Bucket::remove(const std::string& key, Stop stop) {
  send({.method = "DELETE", .url = url_for(key)}, "s3:DeleteObject", stop);
}

std::string Bucket::url_for(const std::string& key) const {
  return location_.url + '/' + percent_encoded(key, "/");
}

void Bucket::put_in_parts(const std::string& key, std::string_view content, Stop stop) {
  const std::string object = url_for(key);
  const auto put = [&](const char* method, const std::string& query, std::string_view body) {
    return send({.method = method, .url = object + query, .body = body}, "s3:PutObject", stop);
  };
  const std::string upload =
      "uploadId=" + percent_encoded(put("POST", "?uploads=", "").element("UploadId"));
  try {
    std::string parts;
    for (std::size_t number = 1; !content.empty(); ++number) {
      const std::string_view part = content.substr(0, part_size_);
      const Response stored = put("PUT", fmt::format("?partNumber={}&{}", number, upload), part);
      parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                           stored.header("etag"));
      content.remove_prefix(part.size());
    }
    put("POST", '?' + upload, "<CompleteMultipartUpload>" + parts + "</CompleteMultipartUpload>");
  } catch (const Error&) {
    // If this fails too, the bucket's lifecycle rule removes the parts.
    send_once({.method = "DELETE", .url = object + '?' + upload}, stop);
    throw;
  }
}

Response Bucket::send(const Request& request, std::string_view right, Stop stop) {
  constexpr int most_tries = 5;
  for (int tries = 1;; ++tries) {
    Response response = send_once(request, stop);
    if (succeeded(response)) return response;
    Problem problem = explain(response, location_, right);
    if (refuses_credentials(response)) credentials_.forget();
    if (denies_right(response)) throw AccessDenied(std::move(problem));
    if (problem.retry != Retry::with_backoff || tries == most_tries) {
      throw Error(std::move(problem));
    }
    std::random_device random;
    const int longest = 100 << tries;
    sleep_for(
        std::chrono::milliseconds(std::uniform_int_distribution(longest / 2, longest)(random)),
        stop);
  }
}

Response Bucket::send_once(Request request, Stop stop) {
  const Pool<curl::Client>::Lease client = clients_.lease(stop);
  const Credentials keys = credentials(stop);
  request.signer = {keys.key_id, keys.secret, location_.region};
  if (!keys.token.empty()) request.headers.push_back("x-amz-security-token: " + keys.token);
  request.ca_file = ca_file_;
  return send_request(*client, request, stop);
}

}  // namespace rowtide::s3
