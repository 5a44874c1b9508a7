#include "clients/pg/text_array.h"

#include <vector>

#include "clients/pg/bytes.h"

namespace rowtide::postgres {

TextArray::TextArray() {
  constexpr std::uint32_t text_oid = 25;
  // Dimensions, flags, element type, length, lower bound.
  for (const std::uint32_t field : {1U, 0U, text_oid, 0U, 1U}) append_integer(bytes_, field);
}

void TextArray::push(Cell cell) {
  append_integer(bytes_, cell.has_value() ? static_cast<std::int32_t>(cell.value().size()) : -1);
  bytes_.append(cell.value());
  ++count_;
}

std::string_view TextArray::bytes() {
  constexpr std::size_t length_offset = 12;
  const std::uint32_t length = big_endian(count_);
  std::memcpy(&bytes_[length_offset], &length, sizeof length);
  return bytes_;
}

void stage(const Rows& rows, const std::function<void(Row parameters)>& use) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 20;
  for (auto next = rows.begin(); next != rows.end();) {
    std::vector<TextArray> columns(rows.width());
    for (std::size_t bytes = 0; next != rows.end() && bytes < piece_bytes; ++next) {
      const Row row = *next;
      for (std::size_t column = 0; column < row.size(); ++column) {
        columns[column].push(row[column]);
        bytes += sizeof(std::int32_t) + row[column].value().size();
      }
    }
    std::vector<Cell> parameters;
    parameters.reserve(columns.size());
    for (TextArray& column : columns) parameters.emplace_back(column.bytes());
    use(parameters);
  }
}

}  // namespace rowtide::postgres
