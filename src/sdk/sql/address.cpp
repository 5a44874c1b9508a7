#include "sdk/sql/address.h"

#include <algorithm>

#include "model/packing.h"
#include "sdk/sql/text.h"

namespace rowtide::sql {

Rows keys_at(const Rows& addresses, std::size_t key_width) {
  Rows keys(key_width);
  for (const Row address : addresses) {
    const std::size_t index = keys.size();
    Unpacker(address.front().value()).row(keys);
    if (std::ranges::count(keys[index], unstorable) > 0) keys.truncate(index);
  }
  return keys;
}

std::string describe_address(std::string_view address, std::span<const std::string> key_names) {
  Rows key(key_names.size());
  Unpacker(address).row(key);
  return list(first_indexes(key.width()), [&](std::size_t part) {
    const Cell cell = key[0][part];
    std::string shown = key_names[part] + '=';
    if (cell == unstorable) return shown + '?';
    return shown.append(cell.has_value() ? cell.value() : "NULL");
  });
}

Row Addresser::operator()(Row row) {
  address_.clear();
  for (const std::size_t column : key_) pack_cell(address_, row[column]);
  cells_.assign(1, Cell(address_));
  if (keeps_cells_) cells_.insert(cells_.end(), row.begin(), row.end());
  return cells_;
}

}  // namespace rowtide::sql
