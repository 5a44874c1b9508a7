#include "model/rows.h"

#include <algorithm>

namespace rowtide {

std::string_view Arena::keep(std::string_view bytes) {
  if (bytes.empty()) return "";
  const std::span<char> copy = allocate(bytes.size());
  std::ranges::copy(bytes, copy.begin());
  return {copy.data(), copy.size()};
}

void Arena::grow(std::size_t at_least) {
  // Blocks double, so that a one-row batch stays small and a large one needs few of them.
  constexpr std::size_t smallest = 1024;
  constexpr std::size_t largest = std::size_t{256} * 1024;
  const std::size_t size = std::max(at_least, std::clamp(used_, smallest, largest));
  free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
}

void Rows::append_copy(Row row) {
  std::size_t size = 0;
  for (const Cell cell : row) size += cell.value().size();
  char* free = arena_.allocate(size).data();
  for (const Cell cell : row) {
    const char* const copy = free;
    free = std::ranges::copy(cell.value(), free).out;
    push(copy == free ? (cell.has_value() ? cell.at("") : cell) : cell.at({copy, free}));
  }
}

void Rows::append(Row row, std::span<const std::size_t> columns) {
  for (const std::size_t column : columns) push(row[column]);
}

Rows Rows::slice(std::size_t first, std::size_t count) const {
  Rows part(width_);
  part.append(Row(cells_).subspan(first * width_, count * width_));
  return part;
}

Rows Rows::project(std::span<const std::size_t> columns) const {
  Rows projected(columns.size());
  projected.reserve(size());
  for (const Row row : *this) projected.append(row, columns);
  return projected;
}

}  // namespace rowtide
