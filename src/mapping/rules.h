#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.h"
#include "sdk/settings.h"

namespace rowtide {

// What to do with a value that its target column cannot hold.
enum class IfUnfit : std::uint8_t { refuse, null, clamp, cut };

// How a column's values are hidden from the target. NULL stays NULL under every mask.
struct Mask {
  // In order from the method that reveals least to the one that reveals most.
  enum class Method : std::uint8_t { fixed, hash, truncate };

  Method method = Method::fixed;
  std::string text;  // fixed: the replacement. hash: the salt, a secret.
  int length = 0;    // truncate: the characters to keep.

  bool operator==(const Mask&) const = default;
};

// What the user said about one column.
struct ColumnRule {
  std::string column;  // The source's name for it, or the name of a new constant column.
  bool skip = false;
  std::optional<std::string> name;
  std::optional<std::string> type;
  std::optional<std::string> constant;
  std::optional<Mask> mask;
  IfUnfit if_unfit = IfUnfit::refuse;
  std::vector<ColumnName> aliases;  // See MappedColumn. No user writes these.

  bool operator==(const ColumnRule&) const = default;
};

// What the user said about how one table maps to its target.
struct MappingRules {
  TableName to;                  // Its parts are empty where the user gave none.
  std::vector<std::string> key;  // Empty: the table's own.
  std::vector<ColumnRule> columns;
  std::string where;  // Empty: every row.
  Settings table_settings;

  bool operator==(const MappingRules&) const = default;
};

}  // namespace rowtide
