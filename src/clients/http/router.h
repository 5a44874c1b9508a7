#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "clients/http/message.h"

namespace rowtide::http {

// Finds the pattern, as "GET /users/{user}", that a request is for. Where two fit, the first to
// have a literal segment in place of a {name} wins.
class Router {
 public:
  struct Match {
    std::size_t index = 0;  // Which call of add() made the pattern, from 0.
    std::vector<std::pair<std::string, std::string>> values;  // Of each {name}, in order.
  };

  void add(std::string method, const std::string& path);
  // Whether some pattern fits the path, whatever its method.
  bool has(const std::vector<std::string>& path) const;
  // Throws a Refusal with 404 or 405.
  Match match(const Request& request) const;

 private:
  struct PathPattern {
    std::string method;
    std::vector<std::string> segments;
    std::vector<bool> is_variable;
  };

  static bool fits(const PathPattern& pattern, const std::vector<std::string>& path);

  std::vector<PathPattern> patterns_;
};

}  // namespace rowtide::http
