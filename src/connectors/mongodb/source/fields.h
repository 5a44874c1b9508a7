#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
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

// The form that suits a value best. Nothing for a null, which fits every form.
std::optional<Form> form_of_field(BsonView value);
// The same for `_id`, which is limited to the forms that id_of() can read back.
Form form_of_id(BsonView id);
// The narrowest form that holds the values of both forms.
Form common_form(Form one, Form other, bool is_key);

// `place` is the column's index, and `_id` is at 0.
Column column_of(std::string name, Form form, std::size_t place);
// Nothing for a column that column_of() did not make.
std::optional<Form> form_of(const Column& column);

// Appends a value's canonical encoding, or a type mismatch if the form cannot hold it exactly. Like
// MongoDB, it treats equal numbers of different types as the same value.
void write_cell(std::string& out, Form form, BsonView value);
// Reverses write_cell() for a key. The server treats the result as equal to the original `_id`.
Bson id_of(Form form, Cell cell);

// The most fields that become columns. Every target allows a table this wide.
inline constexpr std::size_t most_columns = 1000;

// Some of a collection's top-level fields, in the order that they were met. `_id` is the first.
class Fields {
 public:
  Fields();
  // Restores the fields from the result of columns(). It stops at a column that was not inferred.
  explicit Fields(std::span<const Column> columns);

  bool has(std::string_view name) const { return places_.contains(name); }
  // Whether it has met more than `most_columns` fields. From then on it adds no more.
  bool is_overfull() const { return fields_.size() > most_columns; }

  // Widens the field's form to hold this value too.
  void note(std::string_view name, BsonView value);
  void note_document(BsonView whole);
  // Adds the fields of `others` that it lacks. Fields that it already has keep their forms.
  void adopt(const Fields& others);
  void make_json(const std::function<bool(const std::string& name)>& is_chosen);

  std::vector<Column> columns() const;

 private:
  struct Field {
    std::string name;
    Form form;
  };

  void add(std::string_view name, Form form);

  std::vector<Field> fields_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

// The fields that reads have found in documents and that have no column yet, by collection. Safe to
// call from several threads.
class DiscoveredFields {
 public:
  // If the collection has been dropped and made again, this first forgets the old one's fields.
  Fields of(const TableSchema& table);
  void add(const TableName& table, const Fields& fields);

 private:
  struct Collection {
    std::string identity;
    Fields fields;
  };

  Mutex mutex_;
  std::map<TableName, Collection> collections_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::mongodb
