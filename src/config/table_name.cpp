#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <string_view>

#include "config/load.h"
#include "config/report.h"

namespace rowtide {
namespace {

constexpr const char* naming_advice =
    "Write table, schema.table or schema.*. Quote an odd name as in SQL, and keep those quotes "
    "from YAML or the shell: 'public.\"Order Notes\"'.";

// Reads the parts of a table's name by SQL's rules of quoting and letter case.
class NameScanner {
 public:
  explicit NameScanner(const std::string& text) : text_(text), rest_(text) {}

  // Takes `symbol` if it comes next, after any spaces.
  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string identifier() {
    std::string name = take('"') ? rest_of_quoted() : bare();
    if (name.empty())
      refuse("A part of it is empty, or starts with a character that needs quotes.");
    return name;
  }

  void expect_end() {
    skip_spaces();
    if (rest_.starts_with('.')) refuse("It has too many parts. The database belongs in the URL.");
    if (rest_.starts_with(',')) {
      refuse("It is a list.", "Give each table its own entry, argument or --exclude.");
    }
    if (rest_.starts_with('*')) {
      refuse("A * stands only for a whole name.",
             "Name each table, or give patterns to the `include` or `exclude` of a wildcard in a "
             "pipeline file.");
    }
    if (!rest_.empty()) refuse("It holds a space or another character that needs quotes.");
  }

  [[noreturn]] void refuse(const char* cause, const char* fix = naming_advice) const {
    throw Error({.code = "config.bad_table_name",
                 .summary = fmt::format("The table name {} is not valid.", shown(text_)),
                 .cause = cause,
                 .fix = fix});
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string bare() {
    std::string name;
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const auto c = static_cast<unsigned char>(rest_.front());
      if (!absl::ascii_isalnum(c) && c != '_' && c != '$' && c != '-' && c < 0x80) break;
      name += absl::ascii_tolower(c);
    }
    return name;
  }

  std::string rest_of_quoted() {
    std::string name;
    while (true) {
      const std::size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) refuse("A quote is not closed.");
      name += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      if (!rest_.starts_with('"')) return name;
      name += '"';
      rest_.remove_prefix(1);
    }
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

TableName parse_table_name(const std::string& text) {
  NameScanner scanner(text);
  TableName table;
  if (scanner.take('*')) {
    if (scanner.take('.')) {
      if (!scanner.take('*')) scanner.refuse("Only *.* can stand for every schema.");
      table.schema = any_schema;
    }
  } else {
    table.name = scanner.identifier();
    if (scanner.take('.')) {
      table.schema = table.name;
      table.name = scanner.take('*') ? "" : scanner.identifier();
    }
  }
  scanner.expect_end();
  return table;
}

}  // namespace rowtide
