#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "model/schema.h"
#include "model/table_name.h"
#include "model/type.h"
#include "sdk/settings.h"

namespace rowtide {

// A target's type for one column.
struct TargetType {
  std::string name;  // In the target's own words, fit for its DDL.
  // The values that it holds exactly. Mapping compares this with the source's type to declare
  // losses, and refuses values beyond its range or length before a writer sees them.
  Type holds;
  // Anything else that the user should know beforehand, which `holds` cannot express.
  std::optional<Problem> caveat;
};

struct MappedColumn {
  std::string name;
  Type value_type;  // Of the cells that a writer gets.
  TargetType type;
  bool nullable = true;
  std::optional<Column> source;  // Absent for a constant.
  bool is_masked = false;        // By the entity's rules.
  // Names that its values have had on the source, under which the target's settings hid them.
  std::vector<ColumnName> aliases;
};

// All that a target needs to know about one entity.
struct TableMapping {
  // A column that has the same value in each of the entity's rows.
  struct Constant {
    std::size_t column = 0;
    std::string value;
  };

  std::string owner;  // Names the pipeline and the entity, the same in every run.
  TableName source_table;
  TableName table;
  std::vector<MappedColumn> columns;  // The order of a row's cells.
  std::vector<std::size_t> key;       // Indexes into `columns`; the order of a key's cells.
  // Where entities share the table: what marks this one's rows. Emptying and scans keep to them.
  std::vector<Constant> scope;
  // Other entities fill the table's children (see TargetTable), so their rows are not this one's.
  bool omits_children = false;
  Settings settings;  // Connector::table_settings.
  // What create() leaves on a table that it makes, so that the entity knows the table again when
  // its state is lost. Up to 64 lower-case letters, digits and dots. Empty: it leaves none.
  std::string signature;
};

}  // namespace rowtide
