#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"
#include "connectors/mongodb/target/json.h"
#include "connectors/mongodb/target/types.h"
#include "model/canonical.h"
#include "model/rows.h"

namespace rowtide::mongodb {

// Turns canonical values into those of a document's top-level fields. One thread at a time.
class ValueEncoder {
 public:
  // `dollar_names`: see JsonConverter.
  explicit ValueEncoder(bool dollar_names) : json_(dollar_names) {}

  // Appends the value's bytes, or gives nothing and appends nothing if `type` refuses it.
  std::optional<BsonType> append(std::string& out, const FieldType& type, Cell cell);

 private:
  // These may leave a part of a value that they refuse.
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

}  // namespace rowtide::mongodb
