#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::mongodb {

// How to reach a server, whatever part it plays.
std::vector<SettingSpec> connection_settings();
// Those, and how to read.
std::vector<SettingSpec> source_settings();
// Those, and how to write.
std::vector<SettingSpec> target_settings();
std::vector<SettingSpec> table_settings();

}  // namespace rowtide::mongodb
