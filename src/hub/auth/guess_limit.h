#pragma once

#include <chrono>
#include <map>
#include <string>

namespace rowtide::hub {

// Makes whoever keeps failing wait longer each time. One thread at a time.
class GuessLimit {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::seconds longest_wait{300};
  static constexpr std::chrono::minutes memory{30};  // Failures older than this are forgotten.

  // The first wait, of a second, follows this many failures.
  explicit GuessLimit(unsigned free_failures) : free_failures_(free_failures) {}

  // Zero if `who` may try.
  std::chrono::seconds wait(const std::string& who, Instant now) const;
  void note_failure(const std::string& who, Instant now);
  void forgive(const std::string& who) { failures_.erase(who); }

 private:
  struct Failures {
    unsigned count = 0;
    Instant last;
  };

  unsigned free_failures_;
  // Each failure costs a password hash, which bounds how many there can be within `memory`.
  std::map<std::string, Failures> failures_;
};

}  // namespace rowtide::hub
