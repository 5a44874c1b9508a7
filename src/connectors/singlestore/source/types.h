#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/rows.h"
#include "model/schema.h"

namespace rowtide::singlestore {

// The logical type of a COLUMN_TYPE from information_schema.
Type source_type(std::string_view spelled);

// The type of the column that Rowtide adds to hold a row's InternalId.
Type internal_id_type();
bool is_internal_id(const Column& column);

// Translates between the server's text of one type's values and their canonical encoding.
class Codec {
 public:
  explicit Codec(const Type& type);

  // The result points into `sent` or `scratch`. Text that is not of the type stays as it is.
  std::string_view decode(std::string_view sent, std::string& scratch) const;
  Cell decode(Cell sent, std::string& scratch) const {
    return sent.has_value() ? Cell(decode(sent.value(), scratch)) : sent;
  }

  // Whether a value compares equal to its own literal in SQL. A FLOAT, for example, may not.
  bool has_exact_literals() const;
  void append_literal(std::string& out, std::string_view value) const;

 private:
  enum class Form : std::uint8_t {
    number,
    year,
    flag,
    bits,
    float32,
    float64,
    moment,
    bytes,
    text,
    opaque,
  };

  static Form form_of(const Type& type);

  Form form_;
};

}  // namespace rowtide::singlestore
