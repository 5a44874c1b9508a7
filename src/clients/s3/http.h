#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop.h"

namespace rowtide::s3 {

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
  // For connecting, and for a transfer that stands still.
  std::chrono::seconds patience{30};
};

struct Response {
  long status = 0;  // 0 if there was no answer, and then `body` says why.
  bool is_tls_failure = false;
  std::map<std::string, std::string> headers;  // By name, in lower case.
  std::string body;                            // An answer of over 1 MB counts as none.

  std::string header(const std::string& name) const;
  // The text of the first XML element of this name, with its entities as they are.
  std::string element(std::string_view name) const;
};

// Sends requests one at a time, and keeps its connection between them. Follows no redirect.
class Http {
 public:
  Http();
  ~Http();

  // Throws only Cancelled.
  Response send(const Request& request, Stop stop);
  bool reusable() const { return true; }

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

// As SigV4 wants it: all but letters, digits, -._~ and the characters in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace rowtide::s3
