#include "connectors/mongodb/query.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <bson/bson.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/pattern.h"
#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/errors.h"
#include "sdk/query.h"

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
  if (value.type == BsonType::float64) return fmt::format("{}", number_in<double>(value.bytes));
  std::string json = to_json(value);
  if (value.type == BsonType::document || value.type == BsonType::array) return json;
  static const Pattern wrapped(R"re(\{ "\$(?:oid|date|numberDecimal)" : "([^"]*)" \})re");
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
  Endpoint with_query_timeout = endpoint;
  with_query_timeout.settings.set({.name = "timeout", .type = SettingSpec::Type::duration},
                                  fmt::format("{}ms", query.time_limit.count()));
  Connection connection(with_query_timeout);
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

// One step of db.orders.find({...}).limit(5)
struct ShellStep {
  std::string name;
  bool is_call = false;
  std::vector<Bson> arguments;
};

constexpr int deepest_literal = 40;

// The shell's constructors, each with its key in Extended JSON.
constexpr auto shell_constructors = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ObjectId", "$oid"},
    {"ISODate", "$date"},
    {"Date", "$date"},
    {"UUID", "$uuid"},
    {"NumberInt", "$numberInt"},
    {"NumberLong", "$numberLong"},
    {"Long", "$numberLong"},
    {"NumberDecimal", "$numberDecimal"},
    {"Decimal128", "$numberDecimal"},
});

bool is_in_shell_word(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

// Reads the steps that follow `db`, and throws Error "query.invalid". Nothing is evaluated: an
// argument is a JavaScript or Extended JSON literal, or one of the shell's constructors such as
// ObjectId("..."). Each argument is rewritten as Extended JSON, which libbson then parses.
class ShellReader {
 public:
  explicit ShellReader(std::string_view text) : text_(text), rest_(text) {}

  std::vector<ShellStep> steps() {
    if (word() != "db") refuse("db, as in db.orders.find({}),");
    std::vector<ShellStep> all;
    while (accept('.')) {
      ShellStep& step = all.emplace_back(word());
      if (step.name.empty()) refuse("a name");
      step.is_call = accept('(');
      if (step.is_call) read_items(')', [&] { step.arguments.push_back(argument()); });
    }
    accept(';');
    skip_blanks();
    if (!rest_.empty()) refuse("the end of the query");
    return all;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    const auto line = 1 + std::count(text_.data(), rest_.data(), '\n');
    throw invalid_query(
        fmt::format(
            "Line {} needs {} {}.", line, wanted,
            rest_.empty() ? "at its end" : fmt::format("where it has `{}`", rest_.substr(0, 20))),
        "Write one find or aggregate as in the MongoDB shell, with literal values only.");
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    for (;;) {
      take(rest_.find_first_not_of(" \t\r\n"));
      if (rest_.starts_with("//")) {
        take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        take(rest_.find("*/", 2));
        if (take(2).empty()) refuse("*/");
      } else {
        return;
      }
    }
  }

  bool sees(std::string_view signs) {
    skip_blanks();
    return !rest_.empty() && signs.contains(rest_.front());
  }

  bool accept(char sign) { return sees({&sign, 1}) && !take(1).empty(); }

  void expect(char sign) {
    if (!accept(sign)) refuse(fmt::format("`{}`", sign));
  }

  std::string word() {
    skip_blanks();
    const auto* const end = std::ranges::find_if_not(rest_, is_in_shell_word);
    return std::string(take(static_cast<std::size_t>(end - rest_.begin())));
  }

  // Reads a list up to `closing`. A trailing comma is allowed.
  void read_items(char closing, const auto& read_one) {
    while (!accept(closing)) {
      read_one();
      if (!accept(',')) return expect(closing);
    }
  }

  Bson argument() {
    const std::string json = fmt::format(R"({{"v": {}}})", value(0));
    bson_error_t error;
    bson_t* const parsed = bson_new_from_json(reinterpret_cast<const std::uint8_t*>(json.data()),
                                              static_cast<ssize_t>(json.size()), &error);
    if (parsed == nullptr) throw invalid_query(error.message, "Correct that value.");
    const absl::Cleanup free_parsed = [parsed] { bson_destroy(parsed); };
    const auto* const bytes = reinterpret_cast<const char*>(bson_get_data(parsed));
    return BsonView{BsonType::document, {bytes, parsed->len}}["v"];
  }

  std::string value(int depth) {
    if (depth > deepest_literal) refuse(fmt::format("at most {} levels", deepest_literal));
    if (sees("{[")) return container(depth);
    if (sees("\"'")) return quoted();
    if (sees("/")) return regular_expression();
    if (sees("-0123456789")) return number();
    const std::string_view before = rest_;
    std::string name = word();
    if (name == "true" || name == "false" || name == "null") return name;
    if (name == "new") name = word();
    const auto* known =
        std::ranges::find(shell_constructors, name, [](auto& c) { return c.first; });
    if (known != shell_constructors.end()) return constructed(known->second);
    rest_ = before;
    refuse("a value");
  }

  std::string container(int depth) {
    const bool is_object = take(1) == "{";
    std::string items;
    read_items(is_object ? '}' : ']', [&] {
      if (!items.empty()) items += ',';
      if (is_object) items += key() + ':';
      items += value(depth + 1);
    });
    return is_object ? '{' + items + '}' : '[' + items + ']';
  }

  std::string key() {
    std::string name = sees("\"'") ? quoted() : '"' + word() + '"';
    expect(':');
    return name;
  }

  std::string number() { return std::string(take(rest_.find_first_not_of("0123456789+-.eE"))); }

  std::string quoted() {
    const std::string_view quote = take(1);
    std::string json = "\"";
    for (std::string_view next = take(1); next != quote; next = take(1)) {
      if (next.empty() || next == "\n") refuse("a closing quote");
      if (next == "\\") {
        next = take(1);
        if (next != "'") json += '\\';
      } else if (next == "\"") {
        json += '\\';
      }
      json += next;
    }
    return json + '"';
  }

  std::string regular_expression() {
    take(1);
    std::string pattern;
    bool is_escaped = false;
    bool is_in_class = false;
    for (std::string_view next = take(1); next != "/" || is_escaped || is_in_class;
         next = take(1)) {
      if (next.empty() || next == "\n") refuse("a closing /");
      if (!is_escaped && (next == "[" || next == "]")) is_in_class = next == "[";
      is_escaped = !is_escaped && next == "\\";
      if (next == "\\" || next == "\"") pattern += '\\';
      pattern += next;
    }
    return fmt::format(R"({{"$regularExpression": {{"pattern": "{}", "options": "{}"}}}})", pattern,
                       take(rest_.find_first_not_of("imsux")));
  }

  std::string constructed(std::string_view wrapper) {
    expect('(');
    std::string inside = sees("\"'") ? quoted() : '"' + number() + '"';
    expect(')');
    if (wrapper == "$date") {  // With no time it is midnight, and with no zone it is UTC.
      inside.pop_back();
      if (!inside.contains('T')) inside += "T00:00:00";
      const std::size_t zone = inside.find_first_of("Z+-", inside.find('T'));
      if (zone == std::string::npos) {
        inside += 'Z';
      } else if (const std::size_t colon = inside.find(':', zone); colon != std::string::npos) {
        inside.erase(colon, 1);  // libbson takes only +0100.
      }
      inside += '"';
    }
    return fmt::format(R"({{"{}": {}}})", wrapper, inside);
  }

  const std::string_view text_;
  std::string_view rest_;
};

using Steps = std::span<const ShellStep>;

Bson argument_of(const ShellStep& step, std::size_t index) {
  return index < step.arguments.size() ? step.arguments[index] : Bson();
}

void limit_arguments(const ShellStep& step, std::size_t most) {
  if (step.arguments.size() <= most) return;
  throw invalid_query(fmt::format("{}() has more than {} arguments.", step.name, most),
                      "Remove the others. An aggregation's stages go in one array.");
}

// Takes `method`("name") from the front, if it is there.
std::string take_name(Steps& steps, std::string_view method) {
  if (steps.empty() || steps.front().name != method || !steps.front().is_call) return "";
  std::string name(argument_of(steps.front(), 0).view().text());
  steps = steps.subspan(1);
  return name;
}

std::string take_collection(Steps& steps) {
  std::string name = take_name(steps, "getCollection");
  for (; !steps.empty() && !steps.front().is_call; steps = steps.subspan(1)) {
    name += (name.empty() ? "" : ".") + steps.front().name;
  }
  return name;
}

[[noreturn]] void refuse_method(const ShellStep& step) {
  throw not_read_only(
      fmt::format("It calls {}().", step.name),
      "Call aggregate, countDocuments, findOne or find on a collection. After find, there can be "
      "sort, skip, limit, hint and collation. To change data, use a client of your own.");
}

void add_find(DocumentBuilder& command, const ShellStep& find, Steps modifiers, std::int64_t most) {
  constexpr auto passed_on = std::to_array<std::string_view>({"sort", "skip", "hint", "collation"});
  limit_arguments(find, 2);
  command.add({{"filter", argument_of(find, 0)}, {"projection", argument_of(find, 1)}});
  std::int64_t limit = find.name == "findOne" ? 1 : most;
  for (const ShellStep& step : modifiers) {
    const Bson argument = argument_of(step, 0);
    if (step.name == "limit") {
      if (argument.view().integer() > 0) limit = std::min(limit, argument.view().integer());
    } else if (std::ranges::count(passed_on, step.name) > 0) {
      command.add({{step.name, argument}});
    } else {
      refuse_method(step);
    }
  }
  command.add({{"limit", limit}, {"batchSize", most}});
}

Bson stages_of(const ShellStep& step) {
  limit_arguments(step, 1);
  if (step.name == "countDocuments") {
    const Bson filter = step.arguments.empty() ? document({}) : step.arguments.front();
    return array({document({{"$match", filter}}), document({{"$count", "count"}})});
  }
  Bson stages = argument_of(step, 0);
  if (stages.view().type == BsonType::array) return stages;
  throw invalid_query("aggregate() has no array of stages.", "Write aggregate([{$match: {}}]).");
}

// The stages that write, $out and $merge, must come last. Appending a $limit therefore also makes
// the server refuse them.
Bson with_last_limit(const Bson& stages, std::int64_t most) {
  std::vector<Bson> all = elements_of(stages.view());
  all.push_back(document({{"$limit", most}}));
  return array_of(all);
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"MongoDB shell", sample_query, run_query};
  return language;
}

QueryCommand command_for(const Query& query) {
  const std::vector<ShellStep> all = ShellReader(query.text).steps();
  Steps steps = all;
  std::string database = take_name(steps, "getSiblingDB");
  const std::string collection = take_collection(steps);
  if (steps.empty() || database.contains('\0')) {
    throw invalid_query("It names nothing to do.", "Write it as db.orders.find({}).");
  }
  const ShellStep& method = steps.front();
  if (collection.empty()) refuse_method(method);

  const auto most = static_cast<std::int64_t>(query.most_rows) + 1;
  DocumentBuilder command;
  if (method.name == "find" || method.name == "findOne") {
    add_find(command.add({{"find", collection}}), method, steps.subspan(1), most);
  } else if (method.name == "aggregate" || method.name == "countDocuments") {
    if (steps.size() > 1) refuse_method(steps[1]);
    command.add({{"aggregate", collection},
                 {"pipeline", with_last_limit(stages_of(method), most)},
                 {"cursor", document({{"batchSize", most}})}});
  } else {
    refuse_method(method);
  }
  const std::int64_t time_limit = query.time_limit.count();
  return {std::move(database), command.add({{"maxTimeMS", time_limit}}).finish()};
}

}  // namespace rowtide::mongodb
