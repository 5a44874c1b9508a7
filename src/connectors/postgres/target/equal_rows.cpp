#include "connectors/postgres/target/equal_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {

namespace {

// A FULL JOIN cannot be a nested loop, which would take quadratic time where an estimate is wrong.
// The coalesce() keeps the planner from making it another kind of join.
constexpr std::string_view delete_statement = R"(
    DELETE FROM {table} AS t USING (
      SELECT found.part, found.place, wanted.copies,
             row_number() OVER (PARTITION BY wanted.image) AS copy
      FROM (SELECT t.tableoid AS part, t.ctid AS place, ROW({stored})::text COLLATE "C" AS image
            FROM {table} AS t {prefilter} OFFSET 0) AS found
      FULL JOIN (SELECT ROW({given})::text COLLATE "C" AS image, count(*) AS copies
                 FROM {staged} GROUP BY 1) AS wanted ON found.image = wanted.image
      WHERE coalesce(wanted.copies, 0) > 0) AS equal
    WHERE equal.copy <= equal.copies AND t.ctid = equal.place AND t.tableoid = equal.part)";

// Whether values that print alike are sure to be equal by a built-in operator.
bool has_plain_equality(const Type& type) {
  if (type.array || !type.user_types.empty()) return false;
  if (type.kind == Kind::text) return type.native == "text" || type.native.starts_with("character");
  constexpr std::array kinds{Kind::int16, Kind::int32, Kind::int64,     Kind::decimal,
                             Kind::uuid,  Kind::date,  Kind::timestamp, Kind::timestamptz};
  return std::ranges::count(kinds, type.kind) > 0;
}

// Zero if any is NULL.
std::size_t distinct_values(const Rows& rows, std::size_t column) {
  std::unordered_set<std::string_view> values;
  for (const Row row : rows) {
    if (!row[column].has_value()) return 0;
    values.insert(row[column].value());
  }
  return values.size();
}

}  // namespace

// Spares the server from printing most rows, and lets it use an index. It tests the column whose
// values vary most among `rows`, or if several do, the first that is not text.
std::string EqualRows::prefilter(const Rows& rows) const {
  std::string condition;
  std::pair<std::size_t, bool> best{0, true};
  for (std::size_t column = 0; column < types_.size(); ++column) {
    if (!has_plain_equality(types_[column])) continue;
    const std::pair merit{distinct_values(rows, column), types_[column].kind != Kind::text};
    if (merit <= best) continue;
    best = merit;
    condition = fmt::format("WHERE t.{} IN (SELECT CAST(pg_catalog.unnest(${}::text[]) AS {}))",
                            quote(table_.columns[column].name), column + 1, types_[column].native);
  }
  return condition;
}

// The rows are not staged in pieces, because each piece would cost a pass over the table. A value
// is cast to its column's whole type, which rounds and pads it as storing it did.
std::size_t EqualRows::remove(Connection& connection, const Rows& rows, Stop stop) const {
  std::vector<std::string> stored;
  std::vector<std::string> given;
  std::vector<TextArray> arrays(types_.size());
  std::vector<Cell> parameters;
  for (std::size_t column = 0; column < types_.size(); ++column) {
    stored.push_back("t." + quote(table_.columns[column].name));
    given.push_back(fmt::format("CAST(s.c{} AS {})", column + 1, types_[column].native));
    for (const Row row : rows) arrays[column].push(row[column]);
    parameters.emplace_back(arrays[column].bytes());
  }
  const std::string statement =
      fmt::format(delete_statement, fmt::arg("table", dialect().own_rows(table_)),
                  fmt::arg("stored", sql::list(stored)), fmt::arg("prefilter", prefilter(rows)),
                  fmt::arg("given", sql::list(given)),
                  fmt::arg("staged", dialect().staged_rows(types_.size())));
  return connection.query(statement, Row(parameters), stop).affected();
}

}  // namespace rowtide::postgres
