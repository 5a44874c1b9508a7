#include "connectors/mongodb/query.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/pattern.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/query_command.h"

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
  if (value.type == BsonType::float64) {
    double number = 0;
    std::memcpy(&number, value.bytes.data(), sizeof number);
    return fmt::format("{}", number);
  }
  std::string json = to_json(value);
  if (value.type == BsonType::document || value.type == BsonType::array) return json;
  static const Pattern wrapped(R"re(\{ "\$(?:oid|date|numberDecimal)" : "([^"]*)" \})re");
  return wrapped.replaced(json, "$1").value_or(json);
}

// A column for each field that any of the documents has.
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

Bson first_batch(Connection& connection, const std::string& database, BsonView command, Stop stop) {
  try {
    return connection.run(database, command, stop);
  } catch (const Refusal& refusal) {
    constexpr std::int64_t must_be_the_last_stage = 40601;
    if (refusal.code() != must_be_the_last_stage) throw failed_query(refusal.problem().cause);
    throw not_read_only("It has a $out or a $merge stage, which writes a collection.");
  }
}

// A stop closes the connection, and the server ends a find or an aggregate whose client has gone.
QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  const auto [named, command] = command_for(query);
  const std::string& database = named.empty() ? endpoint.database : named;
  if (database.empty()) {
    throw invalid_query("Neither it nor the connection names a database.",
                        R"(Begin it with db.getSiblingDB("name").)");
  }
  Endpoint patient = endpoint;
  patient.settings.set({.name = "timeout", .type = SettingSpec::Type::duration},
                       fmt::format("{}ms", query.time_limit.count()));
  Connection connection(patient);
  const Bson reply = first_batch(connection, database, command.view(), stop);
  const BsonView cursor = reply["cursor"];
  const bool is_open = cursor["id"].integer() != 0;
  if (is_open) {
    const std::string_view collection = cursor["ns"].text().substr(database.size() + 1);
    const Bson kill = document({{"killCursors", collection}, {"cursors", array({cursor["id"]})}});
    connection.run(database, kill.view(), stop);
  }
  QueryResult result = as_grid(cursor["firstBatch"], query);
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
