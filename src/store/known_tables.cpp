#include "store/known_tables.h"

#include <array>

#include "store/record_text.h"

namespace rowtide {
namespace {

// They are kept as the one chunk of an entity that cannot exist, since every id has an arrow.
constexpr const char* known_tables_id = "known tables";

}  // namespace

std::vector<KnownTable> load_known_tables(Store& store) {
  const std::vector<std::string> saved = store.chunks(known_tables_id);
  if (saved.empty()) return {};
  return from_text<std::vector<KnownTable>>(saved.front());
}

void save_known_tables(Store& store, const std::vector<KnownTable>& tables) {
  store.save_chunks(known_tables_id, std::array{to_text(tables)});
}

}  // namespace rowtide
