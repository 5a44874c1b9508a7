#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::mongodb {

std::vector<SettingSpec> source_settings();

std::vector<SettingSpec> target_settings();
std::vector<SettingSpec> table_settings();

}  // namespace rowtide::mongodb
