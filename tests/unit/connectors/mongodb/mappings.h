#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "connectors/mongodb/settings.h"
#include "connectors/mongodb/target/types.h"
#include "model/rows.h"

namespace rowtide::mongodb {

// public.lines, with proposed types. Its first `key_size` columns are the key.
inline TableMapping mapping_of(const std::vector<std::pair<std::string, Kind>>& columns,
                               std::size_t key_size,
                               const std::map<std::string, std::string>& settings = {}) {
  const std::vector<SettingSpec> specs = table_settings();
  TableMapping mapping{
      .source_table = {"public", "lines"}, .table = {"", "lines"}, .settings = Settings(specs)};
  for (const auto& [name, kind] : columns) {
    if (mapping.columns.size() < key_size) mapping.key.push_back(mapping.columns.size());
    mapping.columns.push_back({name, Type{.kind = kind}, proposed_type({.kind = kind})});
  }
  for (const auto& [name, value] : settings) {
    mapping.settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
  }
  return mapping;
}

inline std::vector<Cell> cells_of(const std::vector<std::string>& values) {
  return {values.begin(), values.end()};
}

// The problem that `action` throws, or an empty one.
Problem problem_from(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.problem();
  }
  return {};
}

}  // namespace rowtide::mongodb
