#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "sdk/connector.h"

namespace rowtide::mysql {

std::vector<SettingSpec> connection_settings();
// Includes those of the connection.
std::vector<SettingSpec> target_settings();
std::vector<SettingSpec> table_settings();
Profile profile();

// A list of name=value, with each name a plain word in lower case. Throws Error.
std::vector<std::pair<std::string, std::string>> named_values(const Settings& settings,
                                                              std::string_view list);

Error bad_setting(std::string summary, std::string fix);

}  // namespace rowtide::mysql
