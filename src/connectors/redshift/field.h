#pragma once

#include <string>
#include <string_view>

#include "connectors/redshift/column_type.h"

namespace rowtide::redshift {

// Stands for NULL in the text columns of a load file.
inline constexpr std::string_view null_marker = "@N";

// A value as Redshift reads it. Borrows from the value or the scratch that it was made with.
struct Encoded {
  std::string_view value;
  std::string_view refusal;  // Follows "The value". Empty if the column can hold it.
  // COPY might change or refuse it, where INSERT does not.
  bool needs_insert = false;
};

// Encodes one column's values for Redshift, and gives the stored form of those that are read back.
struct Field {
  explicit Field(const MappedColumn& column);

  // Takes a canonical value, or the stored form of a key. A varchar's own width is left to the
  // caller, which may widen it.
  Encoded encode(std::string_view value, std::string& scratch) const;

  void write_csv(std::string& out, std::string_view encoded) const;
  void write_csv_null(std::string& out) const;
  std::string sql_value(std::string_view encoded) const;

  // What to select, so that it prints exactly.
  std::string selection() const;
  // One text for a value, whether it was encoded or selected. `value` may lie in `scratch`.
  std::string_view stored_form(std::string_view value, std::string& scratch) const;

  std::string name;
  ColumnType type;
  Kind given;  // The kind of the values that come, or of their elements.
  bool is_given_arrays;
};

}  // namespace rowtide::redshift
