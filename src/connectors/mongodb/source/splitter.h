#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/source/fields.h"
#include "sdk/table_reader.h"

namespace rowtide::mongodb {

// Turns documents into rows of a selection, whole or by their fields. Borrows its arguments.
class Splitter {
 public:
  Splitter(const Selection& selection, DiscoveredFields& discovered);

  // The projection for a read of the selection. Missing if the read needs whole documents.
  Bson projection() const;
  // The `_id` that a key of the selection stands for.
  Bson id_for(Row key) const;

  // Adds a row that owns its values.
  void add_document(BsonView whole, Rows& rows);
  // Adds a row for a document of which only the `_id` is known. Its other cells are `unchanged`.
  void add_key(BsonView id, Rows& rows);

  // Throws NewColumns if a document so far had a field with no column, after recording those fields
  // as discovered.
  void require_no_new_fields();

 private:
  static constexpr std::size_t unselected = static_cast<std::size_t>(-1);

  void take(std::string_view name, BsonView value, Arena& arena);

  const Selection& selection_;
  DiscoveredFields& discovered_;
  std::vector<Form> forms_;  // Empty for whole documents.
  absl::flat_hash_map<std::string_view, std::size_t> places_;
  std::optional<Fields> new_fields_;
  std::vector<Cell> cells_;
  std::string text_;
};

}  // namespace rowtide::mongodb
