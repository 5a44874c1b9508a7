#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "formats/debezium/codec.h"
#include "formats/debezium/metadata.h"
#include "model/schema.h"
#include "sdk/table_mapping.h"

namespace rowtide::debezium {

class Encoder;
struct Format;

// A column's type, as the Debezium connector of its system sees it.
struct SourceType {
  std::optional<Codec> codec;  // Absent if the connector does not know the type.
  std::string name;            // In capitals: VARCHAR, INT UNSIGNED.
  std::optional<int> length;
  std::optional<int> scale;
  std::optional<std::string> default_value;  // In the canonical encoding.
};

// How a source's documents become records, in place of a field for each column.
struct DocumentFormat {
  // Fails the target's settings that cannot apply to whole documents.
  std::vector<Check> (*check_settings)(const Settings&);
  std::unique_ptr<Encoder> (*make_encoder)(const Format&, const TableMapping&);
};

// What differs between Debezium's connectors. Each source supplies one, from its own `debezium`
// folder, as Connector::event_format.
struct SourceFormat {
  std::string_view connector;  // The value of `source.connector`.

  // A source of rows has the first of these, and a source of documents the second.
  std::unique_ptr<Metadata> (*make_metadata)(const Origin&, const TableName&) = nullptr;
  std::optional<DocumentFormat> documents;

  // Null if the logical kinds say all that there is to say about its columns.
  SourceType (*column_type)(const Column&, const Modes&) = nullptr;
  // Recognizes the column that stands in for the key of a table with none. Null if there is none.
  bool (*is_internal_id)(const Column&) = nullptr;

  bool has_old_rows = true;         // If not, `before` is always null.
  bool has_context_headers = true;  // Records can have the __debezium.context headers.
  bool notifies_each_table = true;  // If not, only a snapshot's start and end are notified.
  bool has_zero_dates = false;      // It gives a zero date as -infinity.
  bool masks_json_as_text = false;  // A masked JSON column keeps its schema.
};

}  // namespace rowtide::debezium
