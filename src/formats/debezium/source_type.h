#pragma once

#include <optional>
#include <string>

#include "formats/debezium/codec.h"
#include "model/schema.h"

namespace rowtide::debezium {

// A column's type, as the Debezium connector of its system sees it.
struct SourceType {
  std::optional<Codec> codec;  // Absent if the connector does not know the type.
  std::string name;            // In capitals: VARCHAR, INT UNSIGNED.
  std::optional<int> length;
  std::optional<int> scale;
  std::optional<std::string> default_value;  // Canonical.
};

SourceType postgres_type(const Column& column, const Modes& modes);
SourceType singlestore_type(const Column& column, const Modes& modes);

// A type's SQL, taken apart: "time(3) with time zone" has the words "time with time zone".
struct Spelling {
  explicit Spelling(std::string_view sql);

  std::string words;
  std::string arguments;
  std::optional<int> first_number;
};

}  // namespace rowtide::debezium
