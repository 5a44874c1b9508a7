#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::kafka {

std::vector<SettingSpec> target_settings();

}  // namespace rowtide::kafka
