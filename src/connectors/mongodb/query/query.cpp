#include "connectors/mongodb/query/query.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/pattern.h"
#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/query/command.h"
#include "model/canonical.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t most_result_fields = 2000;

bool is_a_number(BsonView value) {
  using enum BsonType;
  return value.type == int32 || value.type == int64 || value.type == float64 ||
         value.type == decimal128;
}

std::string grid_text(BsonView value) {
  if (value.type == BsonType::string) return std::string(value.text());
  if (value.type == BsonType::float64 && std::isfinite(number_in<double>(value.bytes))) {
    return fmt::format("{}", number_in<double>(value.bytes));
  }
  if (const auto uuid = value.binary(uuid_subtype); uuid && uuid->size() == 16) {
    std::string text = absl::BytesToHexString({uuid->data(), uuid->size()});
    for (const std::size_t dash : {8U, 13U, 18U, 23U}) text.insert(dash, 1, '-');
    return text;
  }
  if (const auto bytes = value.binary(generic_subtype)) {
    std::string text;
    canonical::write_bytes(text, *bytes);
    return text;
  }
  std::string json = to_json(value);
  if (value.type == BsonType::document || value.type == BsonType::array) return json;
  static const Pattern wrapped(
      R"re(\{ "\$(?:oid|date|numberDecimal|numberDouble)" : "([^"]*)" \})re");
  return wrapped.replaced(json, "$1").value_or(json);
}

// Makes a result with a column for each field that any of the documents has.
QueryResult as_grid(BsonView documents, const Query& query) {
  std::vector<QueryResult::Column> columns;
  absl::flat_hash_map<std::string, std::size_t> places;
  documents.for_each([&](BsonView one) {
    one.for_each_field([&](std::string_view name, BsonView value) {
      const auto [place, is_new] = places.try_emplace(std::string(name), columns.size());
      if (is_new) columns.push_back({place->first, true});
      if (value.type != BsonType::null && !is_a_number(value)) {
        columns[place->second].is_number = false;
      }
    });
  });
  if (columns.size() > most_result_fields) {
    throw failed_query(fmt::format("Its documents have over {} fields.", most_result_fields),
                       "Choose some with a projection.");
  }
  QueryResult result(query, std::move(columns));
  std::vector<std::string> texts(places.size());
  documents.for_each([&](BsonView one) {
    if (result.cut() != QueryResult::Cut::none) return;
    std::vector<Cell> cells(places.size());
    one.for_each_field([&](std::string_view name, BsonView value) {
      if (value.type == BsonType::null) return;
      const std::size_t place = places.at(std::string(name));
      cells[place] = Cell(texts[place] = grid_text(value));
    });
    result.add(cells);
  });
  return result;
}

QueryResult as_column(const std::string& name, const std::vector<Bson>& values,
                      const Query& query) {
  const auto is_null = [](const Bson& value) { return value.view().type == BsonType::null; };
  const bool is_number = std::ranges::all_of(
      values, [&](const Bson& value) { return is_null(value) || is_a_number(value.view()); });
  QueryResult result(query, {{name, is_number}});
  for (const Bson& value : values) {
    const std::string text = grid_text(value.view());
    const Cell cell = is_null(value) ? Cell() : Cell(text);
    if (!result.add({&cell, 1})) break;
  }
  return result;
}

// Leaves out what every reply has about the server's own state.
Bson without_envelope(BsonView reply) {
  DocumentBuilder own;
  reply.for_each_field([&](std::string_view name, BsonView value) {
    if (name != "ok" && name != "operationTime" && !name.starts_with('$')) own.add({{name, value}});
  });
  return own.finish();
}

QueryResult result_in(BsonView reply, const QueryCommand& command, const Query& query) {
  const BsonView batch = reply["cursor"]["firstBatch"];
  using enum QueryCommand::Answer;
  switch (command.answer) {
    case documents:
      break;
    case count:
      if (!batch["0"].exists()) return as_column(command.column, {Bson(0)}, query);
      break;
    case values:
      return as_column(command.column, elements_of(reply["values"]), query);
    case value_count:
      return as_column(command.column, {std::ssize(elements_of(reply["values"]))}, query);
    case estimate:
      return as_column("count", {Bson(reply["n"])}, query);
    case databases:
      return as_grid(reply["databases"], query);
    case whole_reply:
      return as_grid(array({without_envelope(reply)}).view(), query);
  }
  return as_grid(batch, query);
}

Bson first_batch(Connection& connection, const std::string& database, BsonView command, Stop stop) {
  try {
    return connection.run(database, command, stop);
  } catch (const Refusal& refusal) {
    constexpr std::int64_t must_be_the_last_stage = 40601;
    if (refusal.code() != must_be_the_last_stage) throw failed_query(refusal.problem().cause);
    throw not_read_only("It has a $out or a $merge stage, which writes a collection.");
  }
}

// A stop closes the connection, and the server ends a read whose client has gone.
QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  const QueryCommand command = command_for(query);
  const std::string& database = command.database.empty() ? endpoint.database : command.database;
  if (database.empty()) {
    throw invalid_query("Neither it nor the connection names a database.",
                        R"(Begin it with db.getSiblingDB("name").)");
  }
  Endpoint with_query_timeout = endpoint;
  with_query_timeout.settings.set({.name = "timeout", .type = SettingSpec::Type::duration},
                                  fmt::format("{}ms", query.time_limit.count()));
  Connection connection(with_query_timeout);
  const Bson reply = first_batch(connection, database, command.command.view(), stop);
  const BsonView cursor = reply["cursor"];
  const bool is_open = cursor["id"].integer() != 0;
  if (is_open) {
    const std::string_view collection = cursor["ns"].text().substr(database.size() + 1);
    const Bson kill = document({{"killCursors", collection}, {"cursors", array({cursor["id"]})}});
    connection.run(database, kill.view(), stop);
  }
  QueryResult result = result_in(reply.view(), command, query);
  if (is_open) result.cut_by_size();  // A batch ends at 16 MB.
  return result;
}

std::string sample_query(const TableName& table) {
  const auto in_quotes = [](const std::string& name) {
    return '"' + absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
  };
  const std::string database =
      table.schema.empty() ? "db" : fmt::format("db.getSiblingDB({})", in_quotes(table.schema));
  return fmt::format("{}.getCollection({}).find({{}}).limit(100)", database, in_quotes(table.name));
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"MongoDB shell", sample_query, run_query};
  return language;
}

}  // namespace rowtide::mongodb
