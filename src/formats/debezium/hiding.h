#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formats/debezium/rules.h"
#include "sdk/table_mapping.h"

namespace rowtide::debezium {

// What the settings hide of one column.
struct Hidden {
  bool is_excluded = false;
  bool is_not_included = false;
  std::optional<std::size_t> length;  // To truncate it to.
  std::optional<std::size_t> asterisks;
  std::optional<std::string> hash;  // See mask_with_hash().
  // A name that it no longer has, under which it is hidden more than under those that it has.
  std::string former_label;

  bool is_left_out() const { return is_excluded || is_not_included; }
  bool is_masked() const { return asterisks || hash; }
  bool operator==(const Hidden&) const = default;
};

// The settings `columns.include`, `exclude`, `truncate`, `mask` and `hash`. Their patterns are
// matched against each name that a column's values have had.
class Hiding {
 public:
  // Throws Error "config.bad_value" or "config.bad_pattern".
  explicit Hiding(const Settings& settings);

  bool hides_any() const;
  // See EventTarget::HiddenColumns.
  std::vector<std::string> hidden_among(const TableName& table,
                                        const std::vector<std::string>& columns) const;
  Hidden of(const TableMapping& mapping, const MappedColumn& column) const;

 private:
  void add_rules(const std::string& label, Hidden& hidden) const;
  bool is_included(const std::string& label) const;

  PatternList included_;
  PatternList excluded_;
  Rules truncations_;
  Rules masks_;
  Rules hashes_;
};

// schema.table.column, which patterns are matched against.
std::string label_of(const TableName& table, const std::string& column);

}  // namespace rowtide::debezium
