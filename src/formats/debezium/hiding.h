#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formats/debezium/row_format.h"
#include "formats/debezium/rules.h"
#include "sdk/table_mapping.h"

namespace rowtide::debezium {

// What the settings hide of one column.
struct Hidden {
  bool is_excluded = false;
  bool is_not_included = false;
  std::optional<std::size_t> length;  // The length to truncate values to.
  std::optional<std::size_t> asterisks;
  std::optional<std::string> hash;  // See mask_with_hash().
  // Set if a former name of the column matches stricter rules than its present names do.
  std::string former_label;

  bool is_left_out() const { return is_excluded || is_not_included; }
  bool is_masked() const { return asterisks || hash; }
  bool operator==(const Hidden&) const = default;
};

// Decides what `columns.include`, `exclude`, `truncate`, `mask` and `hash` hide. Their patterns are
// matched against each name that a column's values have had.
class Hiding {
 public:
  // Throws Error "config.bad_value" or "config.bad_pattern".
  explicit Hiding(const Settings& settings);

  bool hides_any() const;
  // See HiddenColumns.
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

// These three wrap the codec of a text field, so that it writes the hidden form of each value.
void mask_with_asterisks(Field& field, std::size_t count);
// `rule` is as "v2 SHA-256 salt". Throws Error "config.bad_value" for an unknown algorithm.
void mask_with_hash(Field& field, const std::string& rule, std::size_t longest);
// With `is_bytes`, the field holds bytes and `length` counts those.
void truncate_to(Field& field, std::size_t length, bool is_bytes);

}  // namespace rowtide::debezium
