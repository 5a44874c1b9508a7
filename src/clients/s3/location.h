#pragma once

#include <string>
#include <string_view>

#include "sdk/settings.h"

namespace rowtide::s3 {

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
