#pragma once

#include <filesystem>
#include <string>

#include "base/stop.h"
#include "hub/json.h"

namespace rowtide::cli {

// Calls a hub's API. If the hub refuses a request, the problems in its reply are thrown as Error.
class HubClient {
 public:
  struct Options {
    std::string url;
    std::filesystem::path ca_file;
    std::string token;
  };

  HubClient(Options options, std::stop_token stop);

  // `path` is relative to /api/v1. A null `body` sends no body.
  std::string text(const std::string& method, const std::string& path, const Json& body = {}) const;
  Json json(const std::string& method, const std::string& path, const Json& body = {}) const;

 private:
  [[noreturn]] void throw_strange_reply(long status) const;

  Options options_;
  std::stop_token stop_;
};

}  // namespace rowtide::cli
