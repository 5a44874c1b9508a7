#include "clients/mysql/target/column_checks.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "clients/mysql/target/ddl.h"
#include "sdk/checks.h"

namespace rowtide::mysql {
namespace {

// Whether two of these values can differ only in case, accents or trailing spaces.
bool has_near_twins(const Type& values) {
  return values.array || values.kind == Kind::text || values.kind == Kind::json ||
         values.kind == Kind::other;
}

bool keeps_apart(const CatalogColumn& column, const Type& values) {
  const std::string& collation = column.collation;
  if (column.type.form != ColumnType::Form::text || collation.empty() || !has_near_twins(values)) {
    return true;
  }
  const bool heeds_spaces = collation.contains("_nopad_") || collation.contains("_0900_");
  return collation.ends_with("_bin") && (heeds_spaces || values.padded);
}

Problem merged_keys(const TableMapping& mapping, std::size_t index, const CatalogColumn& column,
                    const Traits& traits) {
  const std::string exact = type_clause(columns_for(mapping, traits)[index]);
  return {.code = "mysql.key_not_distinct",
          .summary = fmt::format("Different source keys could be one key in {}.",
                                 to_string(mapping.table)),
          .cause = fmt::format("Its key column {} has the collation {}, which ignores case, "
                               "accents or trailing spaces.",
                               column.name, column.collation),
          .fix = traits.retypes_in_place
                     ? fmt::format("Run: ALTER TABLE {} MODIFY COLUMN {} {} NOT NULL;",
                                   quote_table(mapping.table), quote(column.name), exact)
                     : fmt::format("Make the table again with {} as {}, or let Rowtide make it.",
                                   column.name, exact)};
}

std::optional<Problem> key_problem(const TableMapping& mapping, const CatalogTable& table,
                                   const Traits& traits) {
  for (const std::size_t index : mapping.key) {
    const MappedColumn& mapped = mapping.columns[index];
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) continue;  // An alteration will bring it.
    if (!keeps_apart(*column, mapped.value_type)) {
      return merged_keys(mapping, index, *column, traits);
    }
    if (column->type.form == ColumnType::Form::bit || column->type.form == ColumnType::Form::json) {
      return Problem{.code = "mysql.key_type",
                     .summary = fmt::format("The column {} cannot be part of the key of {}.",
                                            column->name, to_string(mapping.table)),
                     .cause = fmt::format("Rowtide cannot find rows by a {}.", column->type.name),
                     .fix = "Give the column another type, or choose another `key`."};
    }
  }
  return std::nullopt;
}

// Mapping has declared what it knows of. It does not know that a key was cut to fit an index.
bool has_undeclared_limit(const MappedColumn& mapped, const ColumnType& type) {
  if (!type.holds.length || mapped.type.holds.length == type.holds.length) return false;
  const Type& values = mapped.value_type;
  if (values.array || !values.length) return values.array || values.kind != Kind::uuid;
  const bool is_utf8_in_bytes = type.most_bytes && values.kind == Kind::text;
  return std::int64_t{*values.length} * (is_utf8_in_bytes ? 4 : 1) > *type.holds.length;
}

std::optional<Problem> column_warning(const MappedColumn& mapped, const ColumnType& type,
                                      bool is_key, bool is_new, const Traits& traits) {
  const Type& values = mapped.value_type;
  if (is_key && has_undeclared_limit(mapped, type)) {
    return Problem{.code = "mysql.key_length",
                   .summary = fmt::format("is part of the key, so it is {}, and a row with a "
                                          "longer value is refused.",
                                          type.name),
                   .cause = "An index holds 3072 bytes.",
                   .fix = "If keys can be longer, hash them with a mask, or choose another `key`."};
  }
  if (values.array) return std::nullopt;
  if (type.form == ColumnType::Form::json && !traits.keeps_json_text) {
    return Problem{.code = "mysql.json_text",
                   .summary =
                       "is json, which keeps neither spacing nor the order of keys. A row is "
                       "refused if it repeats a key or has a number that the server may round.",
                   .fix = "To keep the text, give the column `type: longtext`."};
  }
  if (is_new && values.kind == Kind::decimal && type.form == ColumnType::Form::text) {
    return Problem{.code = "mysql.decimal_as_text",
                   .summary = "holds its numbers as text, which loses no digit.",
                   .cause = "A decimal holds at most 65 digits, 30 of them after the point.",
                   .fix = "To compute with it, give it a `type` such as decimal(38,10)."};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> name_fault(const std::string& name, const Traits& traits) {
  const auto begins_character = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
  if (std::cmp_greater(std::ranges::count_if(name, begins_character), traits.longest_name)) {
    return fmt::format("A name has at most {} characters.", traits.longest_name);
  }
  if (name.ends_with(' ')) return "A name cannot end in a space.";
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0xF0; })) {
    return "A name cannot hold a character beyond U+FFFF.";
  }
  return std::nullopt;
}

std::optional<Problem> name_problem(const TableMapping& mapping, const Traits& traits) {
  std::vector<std::string> names{mapping.table.schema, mapping.table.name};
  std::map<std::string, std::string> by_lower_case;
  for (const MappedColumn& column : mapping.columns) {
    names.push_back(column.name);
    const auto [twin, is_first] =
        by_lower_case.emplace(absl::AsciiStrToLower(column.name), column.name);
    if (is_first) continue;
    return Problem{.code = "mysql.names_differ_in_case",
                   .summary = fmt::format("The columns {} and {} of {} would be one.", twin->second,
                                          column.name, to_string(mapping.table)),
                   .cause = fmt::format("{} ignores the case of a column's name.", traits.title),
                   .fix = fmt::format("Rename one, as with `columns: {{{0}: {{name: {0}_2}}}}`.",
                                      column.name)};
  }
  for (const std::string& name : names) {
    if (std::optional<std::string> fault = name_fault(name, traits)) {
      return Problem{.code = "mysql.bad_name",
                     .summary = fmt::format("{} cannot use the name {}.", traits.title, name),
                     .cause = std::move(*fault),
                     .fix = "Give the entity another `to`, or the column another `name`."};
    }
  }
  return std::nullopt;
}

std::vector<Check> check_columns(const TableMapping& mapping, const CatalogTable& table,
                                 bool is_new, const Traits& traits) {
  std::vector checks{check_that("keys stay distinct", key_problem(mapping, table, traits))};
  for (std::size_t index = 0; index < mapping.columns.size(); ++index) {
    const MappedColumn& mapped = mapping.columns[index];
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) continue;
    const bool is_key = std::ranges::count(mapping.key, index) > 0;
    std::optional<Problem> warning = column_warning(mapped, column->type, is_key, is_new, traits);
    if (!warning) continue;
    warning->summary = fmt::format("The column {} of {} {}", mapped.name, to_string(mapping.table),
                                   warning->summary);
    warning->column = mapped.name;
    checks.push_back(Check::warning("type of " + mapped.name, std::move(*warning)));
  }
  return checks;
}

}  // namespace rowtide::mysql
