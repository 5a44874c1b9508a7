#include "formats/debezium/source_type.h"

#include "model/numbers.h"

namespace rowtide::debezium {

Spelling::Spelling(std::string_view sql) : words(sql) {
  const std::size_t open = sql.find('(');
  const std::size_t close = sql.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return;
  arguments = sql.substr(open + 1, close - open - 1);
  words.erase(open, close + 1 - open);
  first_number = canonical::read_number<int>(arguments.substr(0, arguments.find(',')));
}

}  // namespace rowtide::debezium
