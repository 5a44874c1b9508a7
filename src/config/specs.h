#pragma once

#include <span>

#include "sdk/settings.h"

// The settings of a pipeline file that belong to no connector.

namespace rowtide {

// At the top of the file, beside `source`, `targets`, `defaults` and `entities`.
std::span<const SettingSpec> pipeline_settings();

// In the long form of the source and of every target, beside the connector's own.
std::span<const SettingSpec> endpoint_settings();

// On every target, in its long form or its URL.
std::span<const SettingSpec> common_target_settings();

// On an entry of `entities`, beside `columns`. All but `table` and `to` may be in `defaults`.
std::span<const SettingSpec> entity_settings();

// On one column under an entity's `columns`.
std::span<const SettingSpec> column_settings();

// On an entry of `schedules`.
std::span<const SettingSpec> schedule_settings();

}  // namespace rowtide
