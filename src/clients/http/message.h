#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "clients/http/event_stream.h"

namespace rowtide::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// A request that the server has read in full.
struct Request {
  // The value of a header, by its name in lower case, or of a cookie. Empty if there is none.
  std::string_view header(const std::string& name) const;
  std::string_view cookie(std::string_view name) const;

  std::string method;
  std::vector<std::string> path;                           // Its segments, decoded. "/" has none.
  std::vector<std::pair<std::string, std::string>> query;  // Decoded. A name may repeat.
  std::map<std::string, std::string> headers;              // Names in lower case.
  std::string body;
  std::string peer;     // The client's address.
  bool secure = false;  // It came over TLS.
};

// What the server sends back. It adds the headers about length and connection itself.
struct Response {
  int status = 200;
  Headers headers;
  std::string body;
  std::shared_ptr<EventStream> events;  // If set, these are the body.
};

// An Error that knows its HTTP status.
class Refusal : public Error {
 public:
  Refusal(int status, Problem problem, Headers headers = {})
      : Error(std::move(problem)), status_(status), headers_(std::move(headers)) {}
  Refusal(int status, std::vector<Problem> problems)
      : Error(std::move(problems)), status_(status) {}

  int status() const noexcept { return status_; }
  const Headers& headers() const noexcept { return headers_; }

 private:
  int status_;
  Headers headers_;
};

// Fills in the path and the query from "/a/b?c=d". Throws Refusal.
void parse_target(std::string_view target, Request& request);

}  // namespace rowtide::http
