#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"

namespace rowtide::mongodb {

// Turns JSON into the BSON that means exactly the same. It gives no meaning to the names that
// extended JSON does, such as $date. One thread at a time.
class JsonConverter {
 public:
  // `dollar_names`: whether the server stores names that start with $.
  explicit JsonConverter(bool dollar_names);
  ~JsonConverter();

  // Appends the value's bytes. If it is not JSON or BSON cannot hold it exactly, gives nothing and
  // may have appended a part of it. `depth` counts the documents and arrays around it.
  std::optional<BsonType> append(std::string& out, std::string_view json, int depth);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace rowtide::mongodb
