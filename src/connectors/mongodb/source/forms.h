#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"
#include "model/rows.h"
#include "model/schema.h"

namespace rowtide::mongodb {

// How a field's values become the cells of one column.
enum class Form : std::uint8_t {
  undecided,  // The `_id` of a collection that has shown no document yet.
  object_id,
  string,
  integer,
  real,
  decimal,
  boolean,
  date,
  uuid,
  bytes,
  json,      // Any value, as relaxed JSON.
  json_key,  // Any `_id`, as text that is exact JSON.
};

// That which suits a value best. Nothing for a null, which suits all.
std::optional<Form> form_of_field(BsonView value);
// Keys have only those forms that id_of() can read back.
Form form_of_id(BsonView id);
// One for the values of both.
Form common_form(Form one, Form other, bool is_key);

// `place` counts from 0, which is that of `_id`.
Column column_of(std::string name, Form form, std::size_t place);
// Nothing for a column that column_of() did not make.
std::optional<Form> form_of(const Column& column);

// Appends a value's canonical encoding, or a stray if the form has no exact one for it. MongoDB
// holds equal numbers of different types to be the same value, and so does this.
void write_cell(std::string& out, Form form, BsonView value);
// An `_id` that the server holds equal to the one that this cell was written for.
Bson id_of(Form form, Cell cell);

}  // namespace rowtide::mongodb
