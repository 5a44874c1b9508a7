#pragma once

#include <string>

#include "clients/bson/bson.h"
#include "sdk/target.h"

namespace rowtide::mongodb {

// The updateMany that brings old documents into line with an alteration. Safe to repeat.
struct DocumentUpdate {
  Bson update;  // Missing if the documents need no change.
  // It is only for the documents in which `field` meets `condition`. Both are empty for a pipeline.
  std::string field;
  Bson condition;

  // A pipeline reaches any name, but needs Server::has_free_field_names.
  bool is_pipeline() const { return update.view().type == BsonType::array; }
  // `field` and `condition`, and then `others`.
  Bson filter(BsonView others) const;
};

DocumentUpdate update_for(const Alteration& alteration);

// A canonical value as a field of that type holds it. Missing if the type refuses it.
Bson stored_value(const TargetType& type, std::string_view value);

}  // namespace rowtide::mongodb
