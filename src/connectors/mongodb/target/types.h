#pragma once

#include <string>

#include "clients/bson/bson.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// How a column's values are stored.
struct FieldType {
  // Of the value, or of an array's elements. `document` stands for whatever a JSON value is.
  BsonType stored = BsonType::string;
  bool is_array = false;
  // If set, a value that has no exact form in BSON is stored as its text. If not, its row is
  // refused.
  bool falls_back_to_text = false;
};

TargetType proposed_type(const Type& source);
// Throws Error if `name` is no type.
TargetType named_type(const std::string& name, const Type& source);

// `type` must come from proposed_type() or named_type().
FieldType field_type(const TargetType& type);

}  // namespace rowtide::mongodb
