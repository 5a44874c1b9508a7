#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop.h"
#include "clients/curl/client.h"

namespace rowtide::s3 {

// An HTTP request to S3 or to a metadata service. With a `signer`, it is signed with AWS SigV4.
struct Request {
  struct Signer {
    std::string key_id;
    std::string secret;
    std::string region;
  };

  std::string method = "GET";
  // libcurl 7.88 signs a query as it stands, so its parameters must be sorted, each with its `=`.
  std::string url;
  std::vector<std::string> headers;  // As "name: value".
  std::string_view body;
  std::optional<Signer> signer;
  std::string ca_file;
  bool avoids_proxy = false;
  // The time limit for connecting, and for a transfer that makes no progress.
  std::chrono::seconds timeout{30};
};

struct Response {
  long status = 0;  // 0 if there was no answer, and then `body` says why.
  bool is_tls_failure = false;
  std::map<std::string, std::string> headers;  // By name, in lower case.
  std::string body;                            // A body of over 1 MB counts as no answer.

  std::string header(const std::string& name) const;
  // The text of the first XML element with this name. Entities are not decoded.
  std::string element(std::string_view name) const;
};

// A request that gets no answer gives a Response too. Throws only Cancelled.
Response send_request(curl::Client& client, const Request& request, Stop stop);

}  // namespace rowtide::s3
