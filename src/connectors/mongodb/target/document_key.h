#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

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

  // With names in place of values: public::order_lines::<order_id>::<line_no>
  std::string preview(const TableMapping& mapping) const;
  // Equal for equal texts, whatever the columns are called.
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

}  // namespace rowtide::mongodb
