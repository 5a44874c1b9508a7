#include "api/routes/csv.h"

#include "base/pattern.h"
#include "sdk/sql/text.h"

namespace rowtide::api {
namespace {

bool looks_like_formula(std::string_view text) {
  static const Pattern negative_number(R"(-\d++(?:\.\d++)?(?:e[+-]?\d++)?)");
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || !std::string_view("=+-@").contains(text[first])) {
    return false;
  }
  return !negative_number.matches(text);
}

std::string csv_field(Cell cell) {
  if (cell.is_null()) return "";
  const std::string_view text = cell.value();
  if (looks_like_formula(text)) return sql::enclose('\'' + std::string(text), '"');
  // Some spreadsheets split at a semicolon or a tab, and trim what is not in quotes.
  const bool is_plain = !text.empty() && text.find_first_of("\",;\t\r\n ") == std::string::npos;
  return is_plain ? std::string(text) : sql::enclose(text, '"');
}

}  // namespace

std::string to_csv(const QueryResult& result) {
  const auto heading = [](const QueryResult::Column& column) {
    return csv_field(Cell(column.name));
  };
  std::string csv = "\xEF\xBB\xBF" + sql::list(result.columns(), heading, ",") + "\r\n";
  for (const Row row : result.rows()) csv += sql::list(row, csv_field, ",") + "\r\n";
  return csv;
}

}  // namespace rowtide::api
