#include "connectors/cassandra/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/response.h"
#include "clients/cql/wire.h"
#include "connectors/cassandra/database.h"
#include "connectors/cassandra/statements.h"
#include "connectors/cassandra/values.h"
#include "sdk/sql/screening.h"
#include "sdk/sql/text.h"

namespace rowtide::cassandra {
namespace {

using TypeId = cql::DataType::Id;

// Shows a value of any type. A value with parts is written as in CQL, and one of an unknown type in
// hex. Throws cql::Failure if it is malformed.
std::string result_text(const cql::DataType& type, std::string_view bytes);

// Gives `blob` for a type that is not a known scalar.
Scalar scalar_in(const cql::DataType& type) {
  using enum Scalar;
  // Indexed by the protocol's type ids. Id 5 is a counter, which reads as a bigint.
  constexpr std::array by_id{blob,    ascii, bigint, blob,      boolean, bigint,  decimal, float64,
                             float32, int32, text,   timestamp, uuid,    text,    varint,  timeuuid,
                             inet,    date,  time,   smallint,  tinyint, duration};
  if (type.class_name.ends_with(".DurationType")) return duration;
  const auto id = static_cast<std::size_t>(type.id);
  return id < by_id.size() ? by_id.at(id) : blob;
}

// The leading ones of the first byte count the bytes that follow, and the last bit is the sign.
std::int64_t read_vint(cql::Cursor& cursor) {
  const auto first = cursor.number<std::uint8_t>();
  const int more = std::countl_one(first);
  std::uint64_t bits = first & (0xFFU >> more);
  for (int byte = 0; byte < more; ++byte) bits = bits << 8 | cursor.number<std::uint8_t>();
  return static_cast<std::int64_t>((bits >> 1) ^ -(bits & 1));
}

std::string duration_text(cql::Cursor cursor) {
  const std::int64_t months = read_vint(cursor);
  const std::int64_t days = read_vint(cursor);
  const std::int64_t nanoseconds = read_vint(cursor);
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t seconds = nanoseconds / second;
  const auto parts =
      std::to_array<std::pair<std::int64_t, std::string_view>>({{months, "mo"},
                                                                {days, "d"},
                                                                {seconds / 3600, "h"},
                                                                {seconds / 60 % 60, "m"},
                                                                {seconds % 60, "s"},
                                                                {nanoseconds % second, "ns"}});
  std::string text;
  for (const auto& [count, unit] : parts) {
    if (count != 0) text += fmt::format("{}{}", count, unit).substr(count < 0 ? 1 : 0);
  }
  if (text.empty()) return "0s";
  return months < 0 || days < 0 || nanoseconds < 0 ? '-' + text : text;
}

std::string nanosecond_time_text(cql::Cursor cursor) {
  const auto [seconds, fraction] = std::lldiv(cursor.number<std::int64_t>(), 1'000'000'000);
  return fmt::format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     fraction);
}

std::string part_text(const cql::DataType& type, Cell part) {
  using enum Scalar;
  if (part.is_null()) return "null";
  const std::string plain = result_text(type, part.value());
  const Scalar scalar = scalar_in(type);
  const bool is_quoted = scalar == ascii || scalar == text || scalar == inet || scalar == date ||
                         scalar == time || scalar == timestamp;
  return is_quoted ? sql::enclose(plain, '\'') : plain;
}

std::string collection_text(const cql::DataType& type, cql::Cursor cursor) {
  std::vector<std::string> items;
  for (std::size_t left = cursor.count(); left > 0; --left) {
    items.push_back(part_text(type.parts.front(), cursor.bytes()));
    if (type.id == TypeId::map) items.back() += ": " + part_text(type.parts.back(), cursor.bytes());
  }
  return type.id == TypeId::list ? '[' + sql::list(items) + ']' : '{' + sql::list(items) + '}';
}

// Shows a tuple or a user-defined type. A value lacks any fields that were added to its type later.
std::string fields_text(const cql::DataType& type, cql::Cursor cursor) {
  const std::string inside = sql::list(type.parts, [&](const cql::DataType& field) {
    const std::string value = part_text(field, cursor.at_end() ? Cell::null() : cursor.bytes());
    return type.id == TypeId::tuple ? value : field.label + ": " + value;
  });
  return type.id == TypeId::tuple ? '(' + inside + ')' : '{' + inside + '}';
}

bool is_number(const cql::DataType& type) {
  const Scalar scalar = scalar_in(type);
  return scalar >= Scalar::tinyint && scalar <= Scalar::decimal;
}

std::string result_text(const cql::DataType& type, std::string_view bytes) {
  const cql::Cursor cursor(bytes);
  const Scalar scalar = scalar_in(type);
  if (bytes.empty() && scalar != Scalar::blob) return "";
  if (type.id == TypeId::user_defined || type.id == TypeId::tuple) return fields_text(type, cursor);
  if (!type.parts.empty()) return collection_text(type, cursor);
  if (scalar == Scalar::duration) return duration_text(cursor);
  if (scalar == Scalar::time) return nanosecond_time_text(cursor);
  if (scalar == Scalar::boolean) return bytes.front() == 0 ? "false" : "true";
  return value_text({scalar}, bytes);
}

// Returns whether there is room for more.
bool add_page(QueryResult& result, const cql::Response& page) {
  if (page.columns.size() != result.columns().size()) {
    throw failed_query("The table's columns changed between two pages.", "Run it again.");
  }
  std::vector<std::string> texts(page.columns.size());
  std::vector<Cell> cells(page.columns.size());
  for (const Row row : page.rows) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (row[column].has_value()) {
        texts[column] = result_text(page.columns[column], row[column].value());
      }
      cells[column] = row[column].has_value() ? Cell(texts[column]) : Cell::null();
    }
    if (!result.add(cells)) return false;
  }
  return true;
}

// The protocol cannot cancel a query. That does little harm, because a node works only on the page
// that it was asked for.
QueryResult read_result(Database& database, const std::string& statement, const Query& query,
                        Stop stop) {
  constexpr std::size_t rows_in_a_page = 200;
  const auto connection = database.cluster().connection(stop);
  const std::string& keyspace = database.endpoint().database;
  if (!keyspace.empty()) connection->run("USE " + cql::quote_name(keyspace), {}, stop);

  cql::Parameters parameters{
      .consistency = database.consistency(),
      .page_size = static_cast<std::int32_t>(std::min(query.most_rows + 1, rows_in_a_page))};
  cql::Response page = connection->run(statement, parameters, stop);
  std::vector<QueryResult::Column> columns;
  for (const cql::DataType& type : page.columns) columns.push_back({type.label, is_number(type)});
  QueryResult result(query, std::move(columns));
  while (add_page(result, page) && !page.paging_state.empty()) {
    parameters.paging_state = page.paging_state;
    page = connection->run(statement, parameters, stop);
  }
  return result;
}

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  // Checking the first word is enough, because no SELECT in CQL can write.
  const sql::ScreenedQuery screened =
      sql::screen_query(query.text, {.line_comments = {"--", "//"},
                                     .dollar_quotes = true,
                                     .first_words = {"select", "describe", "desc"}});
  Database database(endpoint);
  try {
    return read_result(database, screened.statement, query, stop);
  } catch (const cql::Failure& failure) {
    const bool is_from_the_node = failure.fault() > cql::Fault::login;
    if (is_from_the_node) throw failed_query(failure.what());
    throw Error(problem_for(failure, endpoint, {.schema = endpoint.database}));
  }
}

std::string sample_query(const TableName& table) {
  return fmt::format("SELECT * FROM {} LIMIT 100", quote_table(table));
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"CQL", sample_query, run_query};
  return language;
}

}  // namespace rowtide::cassandra
