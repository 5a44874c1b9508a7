#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::singlestore {

// Includes those of the connection.
std::vector<SettingSpec> source_settings();

}  // namespace rowtide::singlestore
