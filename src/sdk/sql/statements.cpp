#include "sdk/sql/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include "sdk/sql/text.h"

namespace rowtide::sql {
namespace {

std::string cast_to(const Column& column, const std::string& text) {
  return fmt::format("CAST({} AS {})", text, column.cast);
}

std::string input_cell(const Dialect& dialect, Input input, std::size_t number) {
  return input == Input::staged ? fmt::format("s.c{}", number) : dialect.parameter(number);
}

std::string holds_value(const Dialect& dialect, const Column& column, const std::string& text) {
  return fmt::format("t.{} {} {}", dialect.identifier(column.name), column.equals,
                     cast_to(column, text));
}

std::string key_matches(const Dialect& dialect, const Table& table, Input input) {
  std::size_t number = 0;
  const auto matches = [&](std::size_t column) {
    return holds_value(dialect, table.columns[column], input_cell(dialect, input, ++number));
  };
  return list(table.key, matches, " AND ");
}

std::string alter_clause(const Dialect& dialect, const Alteration& alteration) {
  const std::string column = dialect.identifier(alteration.column);
  switch (alteration.action) {
    case Alteration::Action::add:
      return fmt::format("ADD COLUMN {} {}", column, alteration.type.name);
    case Alteration::Action::rename:
      return fmt::format("RENAME COLUMN {} TO {}", column, dialect.identifier(alteration.new_name));
    case Alteration::Action::retype:
      return dialect.retype(alteration.column, alteration.type);
    case Alteration::Action::allow_null:
      return fmt::format("ALTER COLUMN {} DROP NOT NULL", column);
    case Alteration::Action::drop:
      return fmt::format("DROP COLUMN {}", column);
    case Alteration::Action::rekey:
      break;
  }
  throw std::invalid_argument("Each system changes a key in its own way.");
}

}  // namespace

std::string create_table(const Quoting& quoting, const TableMapping& mapping,
                         const TableOptions& options) {
  std::vector<std::string> parts;
  parts.reserve(mapping.columns.size());
  for (const MappedColumn& column : mapping.columns) {
    parts.push_back(fmt::format("{} {}{}", quoting.identifier(column.name), column.type.name,
                                column.nullable ? "" : " NOT NULL"));
  }
  if (!mapping.key.empty()) parts.push_back("PRIMARY KEY (" + quoted_key(quoting, mapping) + ')');
  parts.insert(parts.end(), options.keys.begin(), options.keys.end());
  return fmt::format("CREATE {} {} (\n  {}\n){}{}", options.kind, quoting.qualified(mapping.table),
                     list(parts, {}, ",\n  "), options.suffix.empty() ? "" : " ", options.suffix);
}

std::string alter_table(const Dialect& dialect, const TableName& table,
                        const Alteration& alteration) {
  return fmt::format("ALTER TABLE {} {}", dialect.qualified(table),
                     alter_clause(dialect, alteration));
}

std::string column_names(const Dialect& dialect, const Table& table) {
  return list(table.columns, [&](const Column& column) { return dialect.identifier(column.name); });
}

std::string key_names(const Dialect& dialect, const Table& table) {
  return column_names(dialect, key_columns(table));
}

std::string insert(const Dialect& dialect, const Table& table, Input input) {
  std::size_t number = 0;
  const std::string values = list(table.columns, [&](const Column& column) {
    return cast_to(column, input_cell(dialect, input, ++number));
  });
  const std::string rows =
      input == Input::staged
          ? fmt::format("SELECT {} FROM {}", values, dialect.staged_rows(table.columns.size()))
          : fmt::format("VALUES ({})", values);
  return fmt::format("INSERT INTO {} ({}) {} {}", dialect.qualified(table.name),
                     column_names(dialect, table), dialect.insert_option(), rows);
}

std::string upsert(const Dialect& dialect, const Table& table, Input input) {
  return insert(dialect, table, input) + ' ' + dialect.on_duplicate_key(table);
}

std::string insert_missing(const Dialect& dialect, const Table& table) {
  const auto matches = [&](std::size_t column) {
    return holds_value(dialect, table.columns[column],
                       input_cell(dialect, Input::staged, column + 1));
  };
  return fmt::format("{} WHERE NOT EXISTS (SELECT 1 FROM {} AS t WHERE {})",
                     insert(dialect, table, Input::staged), dialect.own_rows(table),
                     list(table.key, matches, " AND "));
}

std::string update_from_staged(const Dialect& dialect, const Table& table) {
  std::vector<std::string> assignments;
  std::vector<std::string> matches;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    const std::string cell = input_cell(dialect, Input::staged, index + 1);
    if (std::ranges::count(table.key, index) > 0) {
      matches.push_back(holds_value(dialect, column, cell));
    } else {
      assignments.push_back(dialect.identifier(column.name) + " = " + cast_to(column, cell));
    }
  }
  return fmt::format("UPDATE {} AS t SET {} FROM {} WHERE {}", dialect.own_rows(table),
                     list(assignments), dialect.staged_rows(table.columns.size()),
                     list(matches, {}, " AND "));
}

std::string delete_by_key(const Dialect& dialect, const Table& table, Input input) {
  const std::string keys =
      input == Input::staged ? " USING " + dialect.staged_rows(table.key.size()) : "";
  return fmt::format("DELETE FROM {} AS t{} WHERE {}", dialect.own_rows(table), keys,
                     key_matches(dialect, table, input));
}

std::string take_out(const Dialect& dialect, const Table& table,
                     std::span<const std::string> columns) {
  const std::size_t width = table.key.size() + 1;
  const auto of_row = [&](const std::string& name) { return "t." + dialect.identifier(name); };
  return fmt::format("DELETE FROM {} AS t USING {} WHERE {} RETURNING {}, {}",
                     dialect.own_rows(table), dialect.staged_rows(width),
                     key_matches(dialect, table, Input::staged),
                     input_cell(dialect, Input::staged, width), list(columns, of_row));
}

std::string select_by_key(const Dialect& dialect, const Table& table) {
  return fmt::format("SELECT {} FROM {} AS t WHERE EXISTS (SELECT 1 FROM {} WHERE {})",
                     column_names(dialect, table), dialect.own_rows(table),
                     dialect.staged_rows(table.key.size()),
                     key_matches(dialect, table, Input::staged));
}

std::string from_scope(const Dialect& dialect, const Table& table,
                       std::span<const TableMapping::Constant> scope) {
  const auto matches = [&](const TableMapping::Constant& constant) {
    return holds_value(dialect, table.columns[constant.column], dialect.literal(constant.value));
  };
  return from_scope(dialect.own_rows(table) + " AS t", scope, matches);
}

std::string from_scope(const std::string& table, std::span<const TableMapping::Constant> scope,
                       const std::function<std::string(const TableMapping::Constant&)>& test) {
  return "FROM " + table + (scope.empty() ? "" : " WHERE ") + list(scope, std::cref(test), " AND ");
}

std::string quoted_key(const Quoting& quoting, const TableMapping& mapping) {
  return list(mapping.key_names(), [&](const auto& name) { return quoting.identifier(name); });
}

std::string key_has_null(const Quoting& quoting, const TableMapping& mapping) {
  const auto is_null = [&](const auto& name) { return quoting.identifier(name) + " IS NULL"; };
  return list(mapping.key_names(), is_null, " OR ");
}

std::vector<std::size_t> outside_key(std::size_t width, std::span<const std::size_t> key) {
  std::vector<std::size_t> columns = first_indexes(width);
  std::erase_if(columns, [&](std::size_t column) { return std::ranges::count(key, column) > 0; });
  return columns;
}

std::string sample_query(const Quoting& quoting, const TableName& table) {
  return fmt::format("SELECT * FROM {} LIMIT 100", quoting.qualified(table));
}

Table key_columns(const Table& table) {
  Table keys{.name = table.name, .omits_children = table.omits_children};
  for (const std::size_t column : table.key) {
    keys.key.push_back(keys.columns.size());
    keys.columns.push_back(table.columns[column]);
  }
  return keys;
}

std::vector<PatchGroup> group_patches(const Table& table, const Rows& rows) {
  std::map<std::vector<std::size_t>, Rows> by_columns;
  std::vector<std::size_t> known;
  for (const Row row : rows) {
    known.clear();
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!row[column].is_unchanged()) known.push_back(column);
    }
    by_columns.try_emplace(known, known.size()).first->second.append(row, known);
  }

  std::vector<PatchGroup> groups;
  for (auto& [columns, values] : by_columns) {
    Table part{.name = table.name, .omits_children = table.omits_children};
    for (const std::size_t column : columns) {
      if (std::ranges::count(table.key, column) > 0) part.key.push_back(part.columns.size());
      part.columns.push_back(table.columns[column]);
    }
    groups.push_back({std::move(part), std::move(values)});
  }
  return groups;
}

}  // namespace rowtide::sql
