#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/problem.h"
#include "sdk/settings.h"

namespace rowtide::s3 {

// Those of a bucket and its credentials, for a connector to declare among its own.
std::vector<SettingSpec> bucket_settings();

// The value of the first of these environment variables that has one.
std::string environment(std::initializer_list<const char*> names);

Error bad_setting(std::string summary, std::string fix);

}  // namespace rowtide::s3
