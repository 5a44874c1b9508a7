#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::singlestore {

// The source's own settings, and those of its connections.
std::vector<SettingSpec> source_settings();

}  // namespace rowtide::singlestore
