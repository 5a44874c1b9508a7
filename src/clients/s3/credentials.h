#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "base/stop.h"
#include "sdk/settings.h"

namespace rowtide::s3 {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string token;  // Empty unless they are temporary.
  std::optional<std::chrono::system_clock::time_point> expiry;
};

// Looks where `aws_credentials` says. Throws Error "s3.no_credentials".
Credentials find_credentials(const Settings& settings, Stop stop);

// Keeps credentials until shortly before they expire. Safe to call from several threads.
class Keyring {
 public:
  // `settings` must outlive it.
  explicit Keyring(const Settings& settings) : settings_(settings) {}

  Credentials current(Stop stop);
  // For credentials that were refused, which may have been replaced where they came from.
  void forget();

 private:
  const Settings& settings_;
  std::mutex mutex_;
  std::optional<Credentials> kept_;
};

}  // namespace rowtide::s3
