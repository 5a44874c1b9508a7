#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/source/fields.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// Turns documents into rows of a selection, whole or by their fields. Borrows its arguments.
class Splitter {
 public:
  Splitter(const Selection& selection, MetFields& met);

  // What a read need ask of the server. Missing for whole documents.
  Bson projection() const;
  // The `_id` that a key of the selection stands for.
  Bson id_for(Row key) const;

  // Each adds a row that owns its values.
  void add_document(BsonView whole, Rows& rows);
  // All its cells but the key's are `unchanged`.
  void add_key(BsonView id, Rows& rows);

  // Throws NewColumns if some row so far has lacked a column for one of its fields.
  void require_no_new_fields();

 private:
  static constexpr std::size_t unselected = static_cast<std::size_t>(-1);

  void take(std::string_view name, BsonView value, Arena& arena);

  const Selection& selection_;
  MetFields& met_;
  std::vector<Form> forms_;  // Empty for whole documents.
  absl::flat_hash_map<std::string_view, std::size_t> places_;
  std::optional<Fields> new_fields_;
  std::vector<Cell> cells_;
  std::string text_;
};

// See Source::cut_fields().
std::optional<std::string> without_fields(BsonView whole, std::span<const Column> fields,
                                          std::span<std::optional<std::string>> values);

}  // namespace rowtide::mongodb
