#include "clients/mysql/target/unmapped_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "sdk/sql/former.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {

Replacements read_unmapped_values(WriteSession& session, const Destination& table, const Rows& rows,
                                  StatementLimit limit, Stop stop) {
  Replacements found{.existing = Rows(rows.width() + 1), .others = Rows(rows.width())};
  Connection& connection = session.connection();
  std::vector<std::string> selections;
  // Nothing tells a writer that the table has gained a column, so it looks each time.
  for (const CatalogColumn& column : read_columns(connection, table.name, stop)) {
    if (column.is_computed() || std::ranges::count(table.names, column.name) > 0) continue;
    found.unmapped.push_back(column.name);
    selections.push_back(Field(Type{}, column, connection.dialect().traits()).selection());
  }
  if (found.unmapped.empty()) {
    found.others = rows.slice(0, rows.size());
    return found;
  }

  sql::Former former(table, Reader::Detail::addresses);
  std::unordered_map<std::string, std::string> values_at;
  std::vector<Spelling> spellings;
  const auto note_spellings = [&](std::span<const Connection::Heading> headings) {
    spellings.clear();
    for (const Connection::Heading& heading : headings) spellings.push_back(heading.spelling);
  };
  const auto note_values = [&](Row row) {
    std::string values;
    for (std::size_t column = table.key.size(); column < row.size(); ++column) {
      if (column > table.key.size()) values += ',';
      if (row[column].is_null()) {
        values += "NULL";
      } else {
        append_literal(values, spellings[column], row[column].value());
      }
    }
    values_at.emplace(former.of_selected(row.first(table.key.size()))[0].value(), values);
  };
  const Rows keys = rows.project(table.key);
  keyed_statements(table,
                   fmt::format("{}, {} FROM {}", former.select(), sql::list(selections),
                               quote_table(table.name)),
                   encode_keys(table, keys), limit, [&](const std::string& query) {
                     connection.visit(query + " FOR UPDATE", note_spellings, note_values, stop);
                   });

  const Rows addresses = former.of_mapped(keys);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto values = values_at.find(std::string(addresses[index][0].value()));
    if (values == values_at.end()) {
      found.others.append(rows[index]);
    } else {
      found.existing.append(rows[index]);
      found.existing.push_copy(Cell(values->second));
    }
  }
  return found;
}

}  // namespace rowtide::mysql
