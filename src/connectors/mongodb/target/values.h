#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"
#include "connectors/mongodb/target/types.h"
#include "model/canonical.h"
#include "model/rows.h"

namespace rowtide::mongodb {

// Turns JSON into the BSON that means exactly the same. It gives no meaning to the names that
// extended JSON does, such as $date. One thread at a time.
class JsonConverter {
 public:
  // `dollar_names`: whether the server stores names that start with $.
  explicit JsonConverter(bool dollar_names);
  ~JsonConverter();

  // Appends the value's bytes and returns its type. Returns nothing if the text is not JSON or BSON
  // cannot hold it exactly, and may then have appended a part of the value. `depth` counts the
  // documents and arrays around the value.
  std::optional<BsonType> append(std::string& out, std::string_view json, int depth);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

// Turns canonical values into those of a document's top-level fields. One thread at a time.
class ValueEncoder {
 public:
  // `dollar_names`: see JsonConverter.
  explicit ValueEncoder(bool dollar_names) : json_(dollar_names) {}

  // Appends the value's bytes, or gives nothing and appends nothing if `type` refuses it.
  std::optional<BsonType> append(std::string& out, const FieldType& type, Cell cell);

 private:
  // When these refuse a value, they may have appended a part of it.
  std::optional<BsonType> append_scalar(std::string& out, const FieldType& type,
                                        std::string_view text, int depth);
  std::optional<BsonType> append_array(std::string& out, const FieldType& type,
                                       std::string_view text);
  std::optional<BsonType> append_dimension(std::string& out, const FieldType& type,
                                           canonical::ArrayWalker& walker);

  JsonConverter json_;
  std::string unescaped_;
};

// Which values `type` refuses, as a sentence.
std::string_view limits_of(const FieldType& type);

// The next three take a number as SQL or JSON writes it, and never round.
//
// Nothing if it has a fraction other than zeros, or an exponent, or is out of range.
std::optional<std::int64_t> exact_integer(std::string_view text);

// Nothing unless the double prints as the same number. So 0.10 passes, and 2^53 + 1 does not.
std::optional<double> exact_double(std::string_view text);

// Keeps trailing zeros as far as there is room. Takes NaN and the infinities too. Appends nothing,
// and gives false, if the number has more than 34 significant digits or is out of range.
[[nodiscard]] bool append_decimal128(std::string& out, std::string_view text);

}  // namespace rowtide::mongodb
