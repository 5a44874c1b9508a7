#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/redshift/column_type.h"
#include "connectors/redshift/connector.h"
#include "model/rows.h"

namespace rowtide::redshift {

using Typed = std::map<std::string_view, std::string_view>;
using Values = std::vector<std::optional<std::string>>;

inline Settings settings_from(const std::vector<SettingSpec>& specs, const Typed& typed) {
  Settings settings(specs);
  for (const auto& [name, value] : typed) {
    settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
  }
  return settings;
}

inline MappedColumn column_of(std::string name, const Type& source) {
  return {std::move(name), source, target_type(type_for(source), true), false};
}

inline TableMapping order_lines(const Typed& typed = {}) {
  return {.owner = "shop/lines",
          .table = {"sales", "lines"},
          .columns = {column_of("id", {Kind::int32}), column_of("code", {.length = 2}),
                      column_of("note", {}), column_of("scan", {Kind::bytes})},
          .key = {0, 1},
          .settings = settings_from(connector().table_settings, typed)};
}

inline Rows rows_of(std::size_t width, const std::vector<Values>& values) {
  Rows rows(width);
  for (const Values& row : values) {
    for (const auto& value : row) rows.push_copy(value ? Cell(*value) : Cell::null());
  }
  return rows;
}

}  // namespace rowtide::redshift
