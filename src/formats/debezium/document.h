#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/debezium/row_format.h"

namespace rowtide::debezium {

// A buffer for one key or value after another. The schema, which is most of a record, stays in it
// for as long as the records have the same one.
class Document {
 public:
  using SchemaOf = std::function<Schema(const Variant&)>;

  // With no function, it holds payloads alone.
  explicit Document(SchemaOf schema_of) : schema_of_(std::move(schema_of)) {}

  // Returns what to append the payload to.
  std::string& begin() {
    bytes_.resize(payload_start_);
    variant_.clear();
    return bytes_;
  }
  Variant& variant() { return variant_; }

  // Valid until the next begin().
  std::string_view finish() {
    if (!schema_of_) return bytes_;
    if (written_ != variant_) {
      const std::string prefix = payload_prefix(schema_of_(variant_));
      bytes_.replace(0, payload_start_, prefix);
      payload_start_ = prefix.size();
      written_ = variant_;
    }
    return bytes_ += '}';
  }
  // After finish().
  std::string_view payload() const {
    return std::string_view(bytes_).substr(payload_start_,
                                           bytes_.size() - payload_start_ - (schema_of_ ? 1 : 0));
  }

 private:
  SchemaOf schema_of_;
  std::string bytes_;
  std::size_t payload_start_ = 0;
  Variant variant_;
  std::optional<Variant> written_;
};

}  // namespace rowtide::debezium
