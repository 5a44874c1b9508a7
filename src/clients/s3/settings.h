#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "sdk/settings.h"

namespace rowtide::s3 {

// The settings of a bucket and its credentials, for a connector to declare among its own.
std::vector<SettingSpec> bucket_settings();

// The value of the first of these environment variables that has one.
std::string environment(std::initializer_list<const char*> names);

Error bad_setting(std::string summary, std::string fix);

// Where a bucket is.
struct Location {
  // From the settings, the AWS variables and the profile. Throws Error "s3.bad_setting".
  static Location of(const Settings& settings);

  // s3://bucket/key
  std::string uri(std::string_view key) const;

  std::string bucket;
  std::string prefix;  // Empty, or with a slash at its end.
  std::string region;
  std::string url;  // Of the bucket, with no slash at its end.
};

}  // namespace rowtide::s3
