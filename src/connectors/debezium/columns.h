#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "connector/table_mapping.h"
#include "connectors/debezium/row_format.h"
#include "connectors/debezium/rules.h"
#include "connectors/debezium/source_type.h"

namespace rowtide::debezium {

// The fields of one table's records.
struct TableFields {
  std::vector<Field> key;  // Never left out or masked.
  std::vector<Field> row;
  bool key_is_internal_id = false;
  bool row_has_internal_id = false;
  std::vector<Check> checks;
};

// The settings `types.*`, `columns.*` and `reselect.*`.
class Columns {
 public:
  // Throws Error "config.bad_value" or "config.bad_pattern".
  explicit Columns(const Settings& settings);

  TableFields fields_of(const TableMapping& mapping) const;

  // Whether any setting leaves out, masks or truncates a column, and what they do to this one.
  bool may_conceal() const;
  std::optional<Concealment> concealment_of(const NamedColumn& named) const;

 private:
  // A column on its way to becoming a field.
  struct Draft {
    std::string label;  // schema.table.column, which patterns are matched against.
    Type type;
    SourceType source;
    Field field;
  };

  std::optional<Draft> draft(const TableMapping& mapping, std::size_t column,
                             const Modes& modes) const;
  void cast(Draft& draft, const Modes& modes) const;
  void replace_zero_dates(Draft& draft) const;
  // Returns whether a rule asked for a mask.
  bool hide(Draft& draft) const;
  void describe(Draft& draft, const TableName& table) const;
  EventWriter::Refill refill_for(const Draft& draft) const;

  Modes key_modes_;
  Modes value_modes_;
  PatternList included_;
  PatternList excluded_;
  PatternList described_;
  PatternList described_types_;
  Rules truncations_;
  Rules masks_;
  Rules hashes_;
  Rules casts_;
  Rules zero_dates_;
  bool shows_internal_id_;
  EventWriter::Refill reselects_;
  PatternList reselected_;
  PatternList not_reselected_;
};

}  // namespace rowtide::debezium
