#pragma once

#include <map>
#include <string>

#include "base/stop.h"
#include "sdk/settings.h"

namespace rowtide::s3 {

// One profile of the AWS config and credentials files. A file that is missing counts as empty.
struct Profile {
  // The one that `aws_profile` or AWS_PROFILE names, or else the default.
  static Profile chosen_by(const Settings& settings);

  // Empty if it has none.
  std::string value(const std::string& key) const;

  std::string name;
  std::map<std::string, std::string> values;
};

// What a credential_process prints. Throws Error if it fails, or takes over a minute.
std::string run_credential_process(const std::string& command, Stop stop);

}  // namespace rowtide::s3
