#include "clients/http/router.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

namespace rowtide::http {

void Router::add(std::string method, const std::string& path) {
  PathPattern& pattern = patterns_.emplace_back(PathPattern{.method = std::move(method)});
  for (const auto segment : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    const bool is_variable = segment.front() == '{';
    pattern.is_variable.push_back(is_variable);
    pattern.segments.emplace_back(is_variable ? segment.substr(1, segment.size() - 2) : segment);
  }
}

bool Router::fits(const PathPattern& pattern, const std::vector<std::string>& path) {
  if (pattern.segments.size() != path.size()) return false;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (pattern.is_variable[i] ? path[i].empty() : path[i] != pattern.segments[i]) return false;
  }
  return true;
}

bool Router::has(const std::vector<std::string>& path) const {
  return std::ranges::any_of(patterns_, [&](const PathPattern& each) { return fits(each, path); });
}

Router::Match Router::match(const Request& request) const {
  const PathPattern* best = nullptr;
  std::set<std::string> methods;
  for (const PathPattern& pattern : patterns_) {
    if (!fits(pattern, request.path)) continue;
    methods.insert(pattern.method);
    if (pattern.method != request.method) continue;
    if (best == nullptr || pattern.is_variable < best->is_variable) best = &pattern;
  }
  if (methods.empty()) {
    throw Refusal(404, {.code = "http.no_route",
                        .summary = "There is nothing at this path.",
                        .fix = "Check its spelling."});
  }
  if (best == nullptr) {
    const std::string allowed = absl::StrJoin(methods, ", ");
    throw Refusal(405,
                  {.code = "http.wrong_method",
                   .summary = "This path does not take this method.",
                   .fix = "Use one of: " + allowed + "."},
                  {{"Allow", allowed}});
  }
  Match match{.index = static_cast<std::size_t>(best - patterns_.data())};
  for (std::size_t i = 0; i < request.path.size(); ++i) {
    if (best->is_variable[i]) match.values.emplace_back(best->segments[i], request.path[i]);
  }
  return match;
}

}  // namespace rowtide::http
