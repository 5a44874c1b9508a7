#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "formats/debezium/codec.h"
#include "model/rows.h"
#include "sdk/event_target.h"

namespace rowtide::debezium {

// One column, as it appears in a key or a row.
struct Field {
  std::size_t column = 0;
  Codec codec;            // Its schema has the field's name, default and parameters.
  std::string null_json;  // What NULL becomes, where that is not null.
  EventWriter::Refill refill;
  // The codec's writer before any mask was added, for a cell that capture has masked already.
  Codec::Write write_masked;
};

// How a record's schema departs from the usual one, so that it holds the record's values: a letter
// for each field. Empty for the usual schema.
using Variant = std::string;

// Writes a key or a row as a struct of fields, and gives their schemas.
class RowFormat {
 public:
  // Decides what stands in for a cell that the log left out. An old row may have only its key, and
  // a new one may lack large values that did not change.
  enum class Age : std::uint8_t { old_row, new_row };

  explicit RowFormat(std::vector<Field> fields);

  const std::vector<Field>& fields() const { return fields_; }
  std::vector<Schema> schemas(const Variant& variant) const;

  // Appends an object with no closing brace. Throws Error with Retry::without_row.
  void write(std::string& out, Row row, Age age, Variant& variant) const;

 private:
  void write_field(std::string& out, std::size_t index, Cell cell, Age age, Variant& variant) const;

  std::vector<Field> fields_;
  std::vector<std::string> labels_;  // ,"name":
};

}  // namespace rowtide::debezium
