#include "hub/auth/guess_limit.h"

#include <algorithm>

namespace rowtide::hub {

std::chrono::seconds GuessLimit::wait(const std::string& who, Instant now) const {
  using std::chrono::seconds;
  const auto found = failures_.find(who);
  if (found == failures_.end() || found->second.count < free_failures_) return {};
  const auto [count, last] = found->second;
  const seconds penalty =
      std::min(seconds(1 << std::min(count - free_failures_, 16U)), longest_wait);
  return std::max(std::chrono::ceil<seconds>(last + penalty - now), seconds());
}

void GuessLimit::note_failure(const std::string& who, Instant now) {
  std::erase_if(failures_, [&](const auto& each) { return each.second.last + memory < now; });
  Failures& failures = failures_[who];
  failures = {failures.count + 1, now};
}

}  // namespace rowtide::hub
