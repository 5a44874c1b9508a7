#include "connectors/postgres/source/generation.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/log.h"
#include "clients/pg/server_error.h"
#include "clients/pg/text_array.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "model/type_mismatch.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {

namespace {

// For each column: its type, its collation and, if it is generated, its expression and the columns
// that this reads. A table's owner must not get to run code as Rowtide's role, so an expression is
// left out unless all of its functions are compiled ones, and all of its types are the server's
// own, base types or enumerations. A domain can have a check. It is also left out if a partition or
// a child has another.
constexpr const char* expressions_query = R"(
  WITH RECURSIVE children(oid) AS (
    SELECT inhrelid FROM pg_inherits WHERE inhparent = $1::text::oid
    UNION SELECT inhrelid FROM children JOIN pg_inherits ON inhparent = children.oid)
  SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod),
    nullif(a.attcollation, 0)::regcollation, pg_get_expr(d.adbin, d.adrelid),
    (SELECT string_agg(m[1], ' ') FROM regexp_matches(d.adbin::text, ':varattno (-?\d+)', 'g') m)
  FROM pg_attribute a LEFT JOIN pg_attrdef d
    ON a.attgenerated <> '' AND d.adrelid = a.attrelid AND d.adnum = a.attnum
    AND NOT EXISTS (
      SELECT FROM regexp_matches(d.adbin::text, ':(?:op)?funcid (\d+)', 'g') m
        JOIN pg_proc p ON p.oid = m[1]::oid JOIN pg_language l ON l.oid = p.prolang
      WHERE p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal'))
    AND NOT EXISTS (
      SELECT FROM regexp_matches(concat(d.adbin::text, ':type ', a.atttypid),
                                 ':\w*type(?:id)? (\d+)', 'g') m
        JOIN pg_type t ON t.oid = m[1]::oid
      WHERE t.oid >= 16384 AND (t.typtype NOT IN ('b', 'e') OR t.typcategory = 'A'))
    AND NOT EXISTS (
      SELECT FROM children c JOIN pg_attribute ca ON ca.attrelid = c.oid AND ca.attname = a.attname
        LEFT JOIN pg_attrdef cd ON cd.adrelid = c.oid AND cd.adnum = ca.attnum
      WHERE ca.attnum <> a.attnum OR regexp_replace(cd.adbin::text, ':location \S+', '', 'g')
        IS DISTINCT FROM regexp_replace(d.adbin::text, ':location \S+', '', 'g'))
  WHERE a.attrelid = $1::text::oid AND a.attnum > 0 AND NOT a.attisdropped)";

struct Definition {
  std::string name;
  std::string type;
  std::string collation;   // Empty if the type has none.
  std::string expression;  // Empty unless it is generated, and safe to evaluate.
  std::vector<int> inputs;
};

// By Column::id.
std::map<int, Definition> read_definitions(Connection& connection, Oid table, Stop stop) {
  std::map<int, Definition> definitions;
  for (const Record row : connection.query(expressions_query, {std::to_string(table)}, stop)) {
    Definition& column =
        definitions[row.number<int>(0)] = {row.text(1), row.text(2), row.text(3), row.text(4)};
    const std::vector<std::string> inputs = absl::StrSplit(row.text(5), ' ', absl::SkipEmpty());
    for (const std::string& input : inputs) column.inputs.push_back(parse_number<int>(input));
  }
  return definitions;
}

// A statement that gives a row's `outputs` for its staged `inputs`. Both index the selection.
struct Generation {
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  std::string statement;
};

std::optional<Generation> plan_generation(const std::vector<Column>& columns,
                                          const std::map<int, Definition>& definitions) {
  Generation generation;
  std::vector<std::string> expressions;
  std::set<int> needed;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (!columns[place].generated) continue;
    const auto found = definitions.find(columns[place].id);
    if (found == definitions.end() || found->second.expression.empty()) return std::nullopt;
    expressions.push_back(
        fmt::format("CAST({} AS {})", found->second.expression, found->second.type));
    generation.outputs.push_back(place);
    needed.insert(found->second.inputs.begin(), found->second.inputs.end());
  }
  std::vector<std::string> values;
  for (const int id : needed) {
    const auto column = std::ranges::find(columns, id, &Column::id);
    if (column == columns.end() || !definitions.contains(id)) return std::nullopt;
    const Definition& input = definitions.at(id);
    generation.inputs.push_back(static_cast<std::size_t>(column - columns.begin()));
    values.push_back(fmt::format("CAST(s.c{} AS {}){}{} AS {}", generation.inputs.size(),
                                 input.type, input.collation.empty() ? "" : " COLLATE ",
                                 input.collation, quote(input.name)));
  }
  // Constants read no column, but some column must say how many rows there are.
  if (generation.inputs.empty()) generation.inputs.push_back(generation.outputs.front());
  generation.statement =
      fmt::format("SELECT {} FROM (SELECT {} FROM {}) AS logged", sql::list(expressions),
                  sql::list(values), dialect().staged_rows(generation.inputs.size()));
  return generation;
}

bool is_as_on_source(Cell cell) { return !cell.is_masked() && !is_type_mismatch(cell); }

}  // namespace

std::optional<Rows> generate_columns(Connection& connection, const Selection& selection,
                                     const Rows& rows, Stop stop) {
  const std::optional<Generation> generation = plan_generation(
      selection.columns, read_definitions(connection, oid_in(selection.identity), stop));
  if (!generation) return std::nullopt;
  const Rows inputs = rows.project(generation->inputs);
  for (const Row row : inputs) {
    if (!std::ranges::all_of(row, is_as_on_source)) return std::nullopt;
  }

  Rows whole(rows.width());
  whole.reserve(rows.size());
  std::vector<Cell> cells;
  // One scan with no join keeps the order of the rows.
  const RowVisitor complete = [&](Row generated) {
    const Row logged = rows[whole.size()];
    cells.assign(logged.begin(), logged.end());
    for (std::size_t index = 0; index < generated.size(); ++index) {
      const Cell cell = generated[index];
      cells[generation->outputs[index]] =
          cell.has_value() ? Cell(whole.arena().keep(cell.value())) : cell;
    }
    whole.append(cells);
  };
  try {
    stage(inputs, [&](Row staged) {
      connection.visit_rows(generation->statement, staged, complete, stop);
    });
  } catch (const ServerError& error) {
    // The role may lack a right, or the table may have changed since the rows were logged.
    if (error.problem().retry == Retry::with_backoff) throw;
    log::debug(to_string(selection.table), error.what());
    return std::nullopt;
  }
  return whole;
}

}  // namespace rowtide::postgres
