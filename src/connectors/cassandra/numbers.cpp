#include "connectors/cassandra/numbers.h"

#include <fmt/core.h>

#include <cstdint>

#include "clients/cql/wire.h"
#include "model/numbers.h"

namespace rowtide::cassandra {

bool append_varint(std::string& out, std::string_view text) {
  return !text.contains('.') && canonical::write_twos_complement(out, text);
}

bool append_decimal(std::string& out, std::string_view text) {
  const std::size_t point = text.find('.');
  const std::size_t scale = point == std::string_view::npos ? 0 : text.size() - point - 1;
  cql::append_number(out, static_cast<std::int32_t>(scale));
  return canonical::write_twos_complement(out, text);
}

std::string decimal_text(std::string_view bytes) {
  constexpr std::int64_t most_places = 20'000;
  cql::Cursor cursor(bytes);
  const std::int64_t scale = cursor.number<std::int32_t>();
  std::string text = canonical::read_twos_complement(cursor.rest());
  if (scale == 0) return text;
  if (scale < 0 || scale > most_places) return fmt::format("{}e{}", text, -scale);
  const auto places = static_cast<std::size_t>(scale);
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::size_t digits = text.size() - sign;
  if (digits <= places) text.insert(sign, places + 1 - digits, '0');
  return text.insert(text.size() - places, ".");
}

}  // namespace rowtide::cassandra
