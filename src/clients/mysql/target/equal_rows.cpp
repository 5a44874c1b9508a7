#include "clients/mysql/target/equal_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/packing.h"
#include "sdk/sql/reader.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// The server cannot compare all types exactly, so one query reads the rows that may be equal, each
// with a hash of its values. Rowtide compares them, and then deletes by those hashes.

constexpr std::size_t most_filters = 3;
constexpr std::size_t most_filter_values = 100'000;
constexpr std::size_t longest_filter_value = 1024;
// Deleting only some copies of a row takes a pass over the table for that row. With more such rows
// than this, all their copies go in one pass and the spare ones are put back.
constexpr std::size_t most_limited_deletes = 4;
constexpr std::uint64_t most_spare_copies = 100;

// Whether `column = literal` holds at least for the value that the literal was stored as.
bool is_found_by_literal(const CatalogColumn& column) {
  using enum ColumnType::Form;
  const ColumnType::Form form = column.type.form;
  if (form == text) return column.character_set == "utf8mb4";
  return form == integer || form == decimal || form == bytes || form == date || form == datetime;
}

struct Filter {
  std::size_t values = 0;
  std::string test;
};

// A test of one column that all of `rows` pass. It has no values if there is no short one.
Filter filter_on(const Field& field, const Rows& rows, std::size_t column, std::size_t most_bytes) {
  if (!is_found_by_literal(field.column())) return {};
  std::set<std::string> literals;
  std::size_t bytes = 0;
  bool has_null = false;
  std::string scratch;
  for (const Row row : rows) {
    has_null |= row[column].is_null();
    if (row[column].is_null()) continue;
    const Encoded encoded = field.encode(row[column].value(), scratch);
    if (!encoded.refusal.empty()) continue;
    if (encoded.value.size() > longest_filter_value) return {};
    std::string text;
    append_literal(text, field.spelling(), encoded.value);
    if (literals.insert(text).second) bytes += text.size() + 1;
    if (bytes > most_bytes || literals.size() > most_filter_values) return {};
  }
  const std::string name = quote(field.column().name);
  if (literals.empty()) return {1, name + " IS NULL"};
  return {literals.size(), fmt::format("({} IN ({}){})", name, sql::list(literals, {}, ","),
                                       has_null ? " OR " + name + " IS NULL" : "")};
}

// "FROM table WHERE ...", narrowed by the columns that tell `rows` apart best. It takes less than
// half of a statement.
std::string from_candidates(const Destination& table, const Rows& rows,
                            std::size_t largest_statement) {
  std::vector<Filter> filters;
  for (std::size_t column = 0; column < table.fields.size(); ++column) {
    Filter filter = filter_on(table.fields[column], rows, column, largest_statement / 8);
    if (filter.values > 0) filters.push_back(std::move(filter));
    std::ranges::stable_sort(filters, std::greater(), &Filter::values);
    if (filters.size() > most_filters) filters.pop_back();
  }
  std::string from = from_scope(table) + (table.scope.empty() ? " WHERE 1 = 1" : "");
  for (const Filter& filter : filters) from += " AND " + filter.test;
  return from;
}

std::string row_hash(const Destination& table) {
  const auto hash = [](const Field& field) {
    return fmt::format("IFNULL(SHA2({}, 256), '-')", field.selection());
  };
  return fmt::format("SHA2(CONCAT({}), 256)", sql::list(table.fields, hash));
}

// The rows of the table that have one hash.
struct Copies {
  Row mapped;
  std::uint64_t unwanted = 0;
  std::uint64_t spare = 0;
};

using CopiesByHash = std::map<std::string, Copies>;

CopiesByHash find_copies(Connection& connection, const Destination& table, const Rows& rows,
                         const std::string& from, Stop stop) {
  sql::StoredForms forms(table, Reader::Detail::rows);
  const Rows stored = forms.of_mapped(rows);
  struct Wanted {
    Row mapped;
    std::uint64_t deletes = 0;
  };
  std::unordered_map<std::string, Wanted> wanted;
  for (std::size_t index = 0; index < rows.size(); ++index)
    ++wanted.try_emplace(packed(stored[index]), Wanted{rows[index]}).first->second.deletes;

  CopiesByHash found;
  const auto note = [&](Row row) {
    const auto match = wanted.find(packed(forms.of_selected(row.first(row.size() - 1))));
    if (match == wanted.end()) return;
    Copies& copies = found[std::string(row.back().value())];
    copies.mapped = match->second.mapped;
    if (match->second.deletes == 0) {
      ++copies.spare;
    } else {
      --match->second.deletes;
      ++copies.unwanted;
    }
  };
  connection.visit(fmt::format("{}, {} {}", forms.select(), row_hash(table), from), note, stop);
  std::erase_if(found, [](const auto& entry) { return entry.second.unwanted == 0; });
  return found;
}

// Putting a copy back would lose the values of columns that are not mapped.
bool may_put_back(Connection& connection, const Destination& table, const CopiesByHash& found,
                  Stop stop) {
  const auto has_spare = [](const auto& entry) { return entry.second.spare > 0; };
  if (std::cmp_less_equal(std::ranges::count_if(found, has_spare), most_limited_deletes))
    return false;
  return std::ranges::all_of(
      read_columns(connection, table.name, stop), [&](const CatalogColumn& column) {
        return column.is_computed() || std::ranges::count(table.names, column.name) > 0;
      });
}

}  // namespace

void delete_equal_rows(TaggedConnection& tagged, const Destination& table, const Rows& rows,
                       std::size_t most_rows, Stop stop) {
  if (rows.empty()) return;
  const std::string from = from_candidates(table, rows, tagged.largest_statement());
  const CopiesByHash found = find_copies(tagged.connection(), table, rows, from, stop);
  const bool puts_back = may_put_back(tagged.connection(), table, found, stop);
  const std::string start = fmt::format("DELETE {} AND {}", from, row_hash(table));

  std::uint64_t expected = 0;
  std::uint64_t deleted = 0;
  std::vector<std::string> hashes;
  Rows spare(rows.width());
  for (const auto& [hash, copies] : found) {
    expected += copies.unwanted;
    if (copies.spare > (puts_back ? most_spare_copies : 0)) {
      deleted += tagged.run(fmt::format("{} = {} LIMIT {}", start, literal(hash), copies.unwanted));
      continue;
    }
    hashes.push_back(literal(hash));
    for (std::uint64_t copy = 0; copy < copies.spare; ++copy) spare.append(copies.mapped);
  }
  constexpr std::size_t bytes_per_hash = 68;
  const std::size_t at_once =
      std::min(most_filter_values, tagged.largest_statement() / 4 / bytes_per_hash);
  for (std::span<const std::string> rest = hashes; !rest.empty();) {
    const auto part = rest.first(std::min(at_once, rest.size()));
    deleted += tagged.run(fmt::format("{} IN ({})", start, sql::list(part)));
    rest = rest.subspan(part.size());
  }
  if (deleted != expected + spare.size()) {
    throw Error({.code = "mysql.table_changed",
                 .summary = fmt::format("Rows of {} changed while Rowtide deleted them.",
                                        to_string(table.name)),
                 .fix = "Rowtide tries again.",
                 .retry = Retry::with_backoff});
  }
  put_statements(table, spare, Put::insert, {most_rows, tagged.largest_statement()},
                 [&](const std::string& statement) { tagged.put(statement); });
}

}  // namespace rowtide::mysql
