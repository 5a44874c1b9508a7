#include "connectors/redshift/row_removal.h"

#include <fmt/core.h>

#include <string_view>

#include "connectors/redshift/quoting.h"
#include "sdk/sql/staging.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {

namespace {

// In hexadecimal, this many bytes fit the longest varchar.
constexpr std::size_t piece_bytes = 32'000;

// Empty unless a value can be too long for a varchar.
std::string as_binary(const Field& field) {
  if (field.type.kind == Kind::bytes) return quote(field.name);
  if (field.type.kind != Kind::json) return {};
  return fmt::format("JSON_SERIALIZE_TO_VARBYTE({})", quote(field.name));
}

std::string as_text(std::string_view value) {
  return fmt::format("CAST({} AS varchar(65535))", value);
}

// MD5 takes only a varchar, so this goes piece by piece. A value of more than `longest` bytes
// differs by its length from all that are to be deleted.
std::string binary_text(const std::string& value, std::size_t longest) {
  std::string text = as_text(fmt::format("LEN({})", value));
  for (std::size_t at = 0; at < longest; at += piece_bytes) {
    text += fmt::format(" || MD5(TO_HEX(SUBSTRING({}, {}, {})))", value, at + 1, piece_bytes);
  }
  return text;
}

// A cast may keep only 15 digits, so what it rounded off follows. The largest values would round to
// more than a double holds, and are measured from a nearby one.
std::string double_text(const std::string& value) {
  const std::string rest = fmt::format(
      "CASE WHEN ABS({0}) > 1.797e308 THEN ABS({0}) - 1.797e308 "
      "WHEN ABS({0}) > 1e-307 THEN {0} - CAST({1} AS double precision) ELSE 0 END",
      value, as_text(value));
  return fmt::format("{} || ',' || {}", as_text(value), as_text(rest));
}

// Text that differs whenever the field's value does, and is NULL just when that is.
std::string exact_text(const Field& field, std::size_t longest_binary) {
  const std::string column = quote(field.name);
  switch (field.type.kind) {
    case Kind::text:
      return field.type.padded ? fmt::format("RTRIM({})", column) : column;
    case Kind::boolean:
      return fmt::format("CASE WHEN {0} THEN 't' WHEN NOT {0} THEN 'f' END", column);
    case Kind::float64:
      return double_text(column);
    case Kind::bytes:
    case Kind::json:
      return binary_text(as_binary(field), longest_binary);
    default:
      return as_text(field.selection());
  }
}

// The digests of as many columns as a table can have still fit a varchar.
std::string row_digest(const Destination& table, std::size_t longest_binary) {
  const auto digest = [&](const Field& field) {
    return fmt::format("COALESCE(MD5({}), '-')", exact_text(field, longest_binary));
  };
  return fmt::format("MD5({})", sql::list(table.fields, digest, " || "));
}

std::string from_deletes(const Staging& staging) {
  return "FROM " + quote_table(staging.name) +
         (staging.marks_deletes ? " WHERE " + delete_mark(staging) : "");
}

// Has the columns that are not mapped too, so that the rows that stay keep those values. An
// identity column takes none.
Staging table_for_survivors(const CatalogTable& found, const Staging& staging) {
  Staging survivors{.name = {.name = staging.name.name + "_kept"}};
  for (const CatalogColumn& column : found.columns) {
    if (column.is_identity) continue;
    survivors.fields.emplace_back(MappedColumn{.name = column.name, .type = {column.type.name}});
  }
  return survivors;
}

}  // namespace

std::string longest_binary_query(const Destination& table, const Staging& staging) {
  std::vector<std::string> lengths;
  for (const Field& field : table.fields) {
    const std::string value = as_binary(field);
    if (!value.empty()) lengths.push_back(fmt::format("COALESCE(MAX(LEN({})), 0)", value));
  }
  if (lengths.empty()) return {};
  return fmt::format("SELECT GREATEST(0, {}) {}", sql::list(lengths), from_deletes(staging));
}

std::vector<std::string> remove_staged_rows(const Destination& table, const CatalogTable& found,
                                            const Staging& staging, std::size_t longest_binary) {
  const Staging survivors = table_for_survivors(found, staging);
  const std::string target = quote_table(table.name);
  const std::string kept = quote_table(survivors.name);
  const std::string columns = field_names(survivors.fields);
  const std::string digest = row_digest(table, longest_binary);
  // The names of these three columns cannot clash with a user's.
  const std::string hash = quote(staging.name.name + "_hash");
  const std::string deletes = quote(staging.name.name + "_deletes");
  const std::string copy = quote(staging.name.name + "_copy");
  const std::string counted = fmt::format("SELECT {} AS {}, COUNT(*) AS {} {} GROUP BY 1", digest,
                                          hash, deletes, from_deletes(staging));
  const std::string numbered = fmt::format(
      "SELECT {0}, {1}, ROW_NUMBER() OVER (PARTITION BY {2}) AS {3} FROM {4} "
      "JOIN ({5}) AS {1} ON {6} = {2}",
      columns, deletes, hash, copy, target, counted, digest);
  return {create_staging(survivors),
          fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM ({2}) AS numbered WHERE {3} > {4}",
                      kept, columns, numbered, copy, deletes),
          fmt::format("DELETE FROM {0} WHERE {1} IN (SELECT {1} {2})", target, digest,
                      from_deletes(staging)),
          sql::insert_staged(target, columns, kept), "DROP TABLE " + kept};
}

}  // namespace rowtide::redshift
