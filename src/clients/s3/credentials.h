#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "base/stop.h"
#include "sdk/settings.h"

namespace rowtide::s3 {

// An AWS access key.
struct Credentials {
  std::string key_id;
  std::string secret;
  std::string token;  // Empty unless they are temporary.
  std::optional<std::chrono::system_clock::time_point> expiry;
};

// Looks where `aws_credentials` says. Throws Error "s3.no_credentials".
Credentials find_credentials(const Settings& settings, Stop stop);

// Caches credentials until shortly before they expire. Safe to call from several threads.
class CredentialCache {
 public:
  // `settings` must outlive it.
  explicit CredentialCache(const Settings& settings) : settings_(settings) {}

  Credentials current(Stop stop);
  // Call this when S3 refuses the credentials, since their source may have newer ones.
  void forget();

 private:
  const Settings& settings_;
  Mutex mutex_;
  std::optional<Credentials> cached_ GUARDED_BY(mutex_);
};

// One profile of the AWS config and credentials files. A file that is missing counts as empty.
struct AwsProfile {
  // Reads the profile that `aws_profile` or AWS_PROFILE names, or else the default one.
  static AwsProfile chosen_by(const Settings& settings);

  // Empty if the profile lacks the key.
  std::string value(const std::string& key) const;

  std::string name;
  std::map<std::string, std::string> values;
};

// Returns what a credential_process prints. Throws Error if it fails, or takes over a minute.
std::string run_credential_process(const std::string& command, Stop stop);

}  // namespace rowtide::s3
