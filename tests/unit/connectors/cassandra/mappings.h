#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "connectors/cassandra/settings.h"
#include "connectors/cassandra/types.h"

namespace rowtide::cassandra {

// shop.lines, with these names and CQL types.
inline TableMapping lines_of(const std::vector<std::pair<std::string, std::string>>& columns,
                             std::vector<std::size_t> key,
                             const std::map<std::string, std::string>& settings = {}) {
  const std::vector<SettingSpec> specs = table_settings();
  TableMapping mapping{
      .table = {"shop", "lines"}, .key = std::move(key), .settings = Settings(specs)};
  for (const auto& [name, type] : columns) {
    mapping.columns.push_back({.name = name, .type = described_type(type)});
  }
  for (const auto& [name, value] : settings) {
    mapping.settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
  }
  return mapping;
}

}  // namespace rowtide::cassandra
