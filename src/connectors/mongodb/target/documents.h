#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/values.h"
#include "model/rows.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// Makes the text of `_id` from a row's key, one-to-one: public::order_lines::51::1.
//
// In every value but the last, a backslash goes before each backslash and wherever a separator
// would begin. Read from the left, the first bare separator then ends a value. The last value
// is whatever remains, so it needs no escapes, and neither do values of a fixed length.
class DocumentKey {
 public:
  // Throws Error if the entity's `document_key` would not be one-to-one.
  explicit DocumentKey(const TableMapping& mapping);

  void append_for_row(std::string& out, Row row) const;
  void append_for_key(std::string& out, Row key) const;

  // A row with no key has its stem, a tag that tells it from equal rows, and the ending.
  std::string stem(std::string_view digest) const;
  const std::string& ending() const { return after_; }

  // With names in place of values: public::order_lines::<order_id>::<line_no>
  std::string preview(const TableMapping& mapping) const;
  // Equal for two keys that make the same ids, whatever their columns are called.
  std::string fingerprint() const;

 private:
  struct Part {
    std::size_t in_key = 0;
    std::size_t in_row = 0;
    bool escaped = false;
  };

  void append(std::string& out, Row cells, std::size_t Part::*position) const;
  void append_escaped(std::string& out, std::string_view value) const;

  std::string separator_;
  std::string before_;  // The prefix and its separator.
  std::string after_;   // The suffix and its separator.
  std::vector<Part> parts_;
};

// Whether queries and update operators can name this field. They give a special meaning to a dot
// and to a leading $.
bool is_plain_name(std::string_view name);

// What an entity's documents look like.
struct DocumentShape {
  struct Field {
    std::string name;
    FieldType type;
  };
  // How an update statement makes a document match a row.
  enum class Update : std::uint8_t { replace, set, replace_by_pipeline, set_by_pipeline };

  // Throws Error if the mapping's document key is not valid.
  DocumentShape(const TableMapping& mapping, const Server& server);

  bool keeps_other_fields() const {
    return update == Update::set || update == Update::set_by_pipeline;
  }

  bool is_whole = false;  // Each row holds a whole document, so `key` and `fields` are unused.
  DocumentKey key;
  std::vector<Field> fields;
  Update update = Update::replace;
  bool dollar_names = true;  // See JsonConverter.
  // A row with no key leaves room for its digest and tag, and for an undo note around it.
  std::size_t spare_bytes = 0;
};

// Turns rows into documents and statements. One thread at a time. It keeps buffers as large as the
// largest row, so make one for each batch.
class DocumentEncoder {
 public:
  explicit DocumentEncoder(const DocumentShape& shape)
      : shape_(shape), values_(shape.dollar_names) {}

  // Valid until the next call. `_id` is the first field. Throws Error with Retry::without_row.
  BsonView document_of(Row row);

  // The `_id` of a row or of a key, tagged. Valid until the next call.
  std::string_view address_of_row(Row row);
  std::string_view address_of_key(Row key);

  // One field's value, which is missing if the value is refused. Valid until the next call.
  BsonView value_of(std::size_t field, Cell cell);

 private:
  std::string_view tagged_id();
  std::string_view tagged(BsonView id);

  const DocumentShape& shape_;
  ValueEncoder values_;
  std::string id_;
  std::string bytes_;
};

// The constant fields that mark the entity's documents, as a document.
Bson scope_of(const TableMapping& mapping);

// Appends the bytes of the statement that upserts a document whose first field is `_id`.
void append_upsert(std::string& out, BsonView whole, DocumentShape::Update update);

}  // namespace rowtide::mongodb
