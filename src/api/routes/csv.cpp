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

std::string csv_field(std::string_view text) {
  // Some spreadsheets split at a semicolon or a tab, and trim what is not in quotes.
  const bool is_plain = !text.empty() && text.find_first_of("\",;\t\r\n ") == std::string::npos;
  return is_plain ? std::string(text) : sql::enclose(text, '"');
}

}  // namespace

Csv to_csv(const QueryResult& result, Formulas formulas) {
  Csv csv;
  const auto field = [&](Cell cell) -> std::string {
    if (cell.is_null()) return "";
    const std::string_view text = cell.value();
    if (formulas == Formulas::kept || !looks_like_formula(text)) return csv_field(text);
    ++csv.guarded_cells;
    return sql::enclose('\'' + std::string(text), '"');
  };
  const auto heading = [&](const QueryResult::Column& column) { return field(Cell(column.name)); };
  csv.text = "\xEF\xBB\xBF" + sql::list(result.columns(), heading, ",") + "\r\n";
  for (const Row row : result.rows()) csv.text += sql::list(row, field, ",") + "\r\n";
  return csv;
}

}  // namespace rowtide::api
