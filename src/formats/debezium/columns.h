#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formats/debezium/hiding.h"
#include "formats/debezium/row_format.h"
#include "formats/debezium/rules.h"
#include "formats/debezium/source_format.h"
#include "sdk/table_mapping.h"

namespace rowtide::debezium {

// The fields of one table's records.
struct TableFields {
  std::vector<Field> key;  // Never left out or masked.
  std::vector<Field> row;
  bool key_is_internal_id = false;
  bool row_has_internal_id = false;
  std::vector<Check> checks;
};

// Makes the fields for a table's columns, as the settings `types.*`, `columns.*` and `reselect.*`
// say.
class Columns {
 public:
  // `source` may be null. Throws Error "config.bad_value" or "config.bad_pattern".
  Columns(const Settings& settings, const SourceFormat* source);

  TableFields fields_of(const TableMapping& mapping) const;
  const Hiding& hiding() const { return hiding_; }

  // How the settings hide this column, so that capture can hide it in the same way.
  std::optional<Concealment> concealment_of(const NamedColumn& named) const;

 private:
  // A column on its way to becoming a field.
  struct Draft {
    std::string label;  // See label_of().
    Type type;
    SourceType source;
    Field field;
  };

  bool is_internal_id(const MappedColumn& column) const;
  SourceType source_type_of(const MappedColumn& mapped, const Modes& modes) const;
  // Nothing if the column is left out because its type is unknown.
  std::optional<Draft> draft(const TableMapping& mapping, std::size_t column,
                             const Modes& modes) const;
  void cast(Draft& draft, const Modes& modes) const;
  void replace_zero_dates(Draft& draft) const;
  // Returns whether the field had to become a string to be masked or truncated.
  bool hide(Draft& draft, const Hidden& hidden) const;
  void check_hidden(const TableMapping& mapping, std::size_t column, const Hidden& hidden,
                    std::vector<Check>& checks) const;
  void describe(Draft& draft, const TableName& table) const;
  EventWriter::Refill refill_for(const Draft& draft) const;

  SourceFormat source_;
  Modes key_modes_;
  Modes value_modes_;
  Hiding hiding_;
  bool has_clear_keys_;
  std::string topic_column_;
  PatternList described_;
  PatternList described_types_;
  Rules casts_;
  Rules zero_dates_;
  bool shows_internal_id_;
  EventWriter::Refill reselects_;
  PatternList reselected_;
  PatternList not_reselected_;
};

}  // namespace rowtide::debezium
