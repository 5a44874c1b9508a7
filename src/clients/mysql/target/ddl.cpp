#include "clients/mysql/target/ddl.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rowtide::mysql {
namespace {

// InnoDB's limits, the last two with room to spare for the server's own bookkeeping.
constexpr int index_bytes = 3072;
constexpr int row_bytes = 64'000;
constexpr int page_row_bytes = 7'800;
constexpr int longest_in_page = 255;  // A longer column can leave the page, for a pointer.
constexpr int pointer_bytes = 41;

constexpr int bytes_per_character = 4;

bool is_string(const ColumnType& type) {
  return type.is_large || (type.holds.length && !type.is_fixed);
}

// At most. Of a large type, only its pointer counts.
int width_of(const ColumnType& type) {
  if (type.is_large) return pointer_bytes;
  if (!type.holds.length) return type.form == ColumnType::Form::decimal ? 30 : 8;
  return *type.holds.length * (type.form == ColumnType::Form::bytes ? 1 : bytes_per_character);
}

// Strings share what the other parts leave of an index, and the short ones are served first.
void fit_key(const TableMapping& mapping, const Traits& traits,
             std::vector<CatalogColumn>& columns) {
  struct Part {
    CatalogColumn* column;
    bool is_binary;
    int wanted;
  };
  std::vector<Part> strings;
  int room = index_bytes;
  for (const std::size_t index : mapping.key) {
    CatalogColumn& column = columns[index];
    const Type& values = mapping.columns[index].value_type;
    const bool is_bytes = column.type.form == ColumnType::Form::bytes;
    const bool must_be_exact = !is_bytes && (values.kind != Kind::uuid || values.array);
    if (must_be_exact && !traits.exact_collation.empty()) column.collation = traits.exact_collation;
    if (!is_string(column.type)) {
      room -= width_of(column.type);
      continue;
    }
    // It gets all that it can, because a server with no exact collation cannot widen a key later.
    const bool becomes_binary = must_be_exact && traits.exact_collation.empty();
    strings.push_back(
        {&column, is_bytes || becomes_binary,
         column.type.is_large || becomes_binary ? index_bytes : width_of(column.type)});
  }
  std::ranges::stable_sort(strings, {}, &Part::wanted);
  int left = static_cast<int>(strings.size());
  for (const auto& [column, is_binary, wanted] : strings) {
    const int share = std::clamp(room / left--, 0, wanted);
    column->type = parse_type(is_binary ? fmt::format("varbinary({})", share)
                                        : fmt::format("varchar({})", share / bytes_per_character));
    room -= width_of(column->type);
  }
}

// Makes the widest VARCHARs LONGTEXT, until the sum of `cost` is within `limit`.
void make_room(const TableMapping& mapping, std::vector<CatalogColumn>& columns, int limit,
               int (*cost)(const ColumnType&)) {
  std::vector<ColumnType*> movable;
  int total = 0;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    ColumnType& type = columns[index].type;
    total += cost(type);
    if (type.name.starts_with("varchar") && cost(type) > pointer_bytes &&
        !mapping.columns[index].value_type.array && std::ranges::count(mapping.key, index) == 0) {
      movable.push_back(&type);
    }
  }
  std::ranges::stable_sort(movable, std::greater(), [&](auto* type) { return cost(*type); });
  for (ColumnType* type : movable) {
    if (total <= limit) return;
    total -= cost(*type) - pointer_bytes;
    *type = parse_type("longtext");
  }
}

}  // namespace

CatalogColumn plain_column(std::string name, ColumnType type) {
  return {.name = std::move(name),
          .type = std::move(type),
          .character_set = "utf8mb4",
          .collation = "utf8mb4_bin"};
}

std::vector<CatalogColumn> columns_for(const TableMapping& mapping, const Traits& traits) {
  std::vector<CatalogColumn> columns;
  for (const MappedColumn& mapped : mapping.columns) {
    columns.push_back(plain_column(mapped.name, parse_type(mapped.type.name)));
    columns.back().nullable = mapped.nullable;
  }
  fit_key(mapping, traits, columns);
  make_room(mapping, columns, row_bytes, width_of);
  make_room(mapping, columns, page_row_bytes, [](const ColumnType& type) {
    return width_of(type) > longest_in_page ? pointer_bytes : width_of(type) + 1;
  });
  return columns;
}

std::string type_clause(const CatalogColumn& column) {
  const bool is_text = column.type.has_collation() && column.type.holds.kind == Kind::text;
  if (!is_text || column.collation.empty()) return column.type.name;
  return fmt::format("{} CHARACTER SET {} COLLATE {}", column.type.name, column.character_set,
                     column.collation);
}

std::string create_statement(TableMapping mapping, const std::vector<CatalogColumn>& columns,
                             const Dialect& dialect, std::string_view comment) {
  mapping.columns.clear();
  for (const CatalogColumn& column : columns) {
    mapping.columns.push_back(
        {.name = column.name, .type = {type_clause(column)}, .nullable = column.nullable});
  }
  sql::TableOptions options = dialect.table_options(mapping);
  options.kind += " IF NOT EXISTS";
  if (!comment.empty()) {
    options.suffix.append(options.suffix.empty() ? "" : " ").append("COMMENT=" + literal(comment));
  }
  return sql::create_table(quoting(), mapping, options);
}

std::string create_database(const std::string& name) {
  return "CREATE DATABASE IF NOT EXISTS " + quote(name);
}

}  // namespace rowtide::mysql
