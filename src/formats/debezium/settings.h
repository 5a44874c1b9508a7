#pragma once

#include <vector>

#include "sdk/settings.h"

namespace rowtide::debezium {

// What decides the topics and the bytes of the records.
std::vector<SettingSpec> format_settings();

}  // namespace rowtide::debezium
