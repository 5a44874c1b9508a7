#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "model/rows.h"
#include "model/schema.h"
#include "sdk/table_mapping.h"

// A document that travels whole is a row of two cells: its `_id` as exact JSON, and its BSON.

namespace rowtide::mongodb {

inline constexpr std::string_view system_name = "mongodb";

inline constexpr std::size_t id_column = 0;
inline constexpr std::size_t document_column = 1;

inline Type whole_type() {
  return {.kind = Kind::other, .system = std::string(system_name), .native = "bson"};
}

inline std::vector<Column> whole_columns() {
  return {{.id = 1, .name = "_id", .type = whole_type(), .nullable = false, .type_tag = "bson"},
          {.id = 2, .name = "document", .type = whole_type(), .type_tag = "bson"}};
}

inline bool travels_whole(const TableMapping& mapping) {
  return !mapping.columns.empty() && *mapping.columns.front().value_type == whole_type();
}

inline BsonView document_in(Row row) { return {BsonType::document, row[document_column].value()}; }

}  // namespace rowtide::mongodb
