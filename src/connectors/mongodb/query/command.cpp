#include "connectors/mongodb/query/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "connectors/mongodb/query/shell_reader.h"

namespace rowtide::mongodb {
namespace {

using Steps = std::span<const ShellStep>;
using Answer = QueryCommand::Answer;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Bson argument_of(const ShellStep& step, std::size_t index) {
  return index < step.arguments.size() ? step.arguments[index] : Bson();
}

void limit_arguments(const ShellStep& step, std::size_t most) {
  if (step.arguments.size() <= most) return;
  throw invalid_query(fmt::format("{}() has more than {} arguments.", step.name, most),
                      "Remove the others.");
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

// Only known methods are ever sent. This list just chooses the words of the refusal.
[[noreturn]] void refuse_method(const std::string& name) {
  constexpr auto may_write = std::to_array<std::string_view>(
      {"adminCommand",  "bulkWrite",  "create",  "delete",    "drop",       "ensureIndex", "eval",
       "findAndModify", "findOneAnd", "grant",   "hideIndex", "initialize", "insert",      "kill",
       "mapReduce",     "out",        "reIndex", "remove",    "rename",     "replace",     "revoke",
       "runCommand",    "save",       "set",     "shutdown",  "update"});
  if (std::ranges::any_of(may_write, [&](auto start) { return name.starts_with(start); })) {
    throw not_read_only(fmt::format("It calls {}().", name),
                        "To change data, use a client of your own.");
  }
  throw invalid_query(
      fmt::format("Rowtide does not take `{}` there.", name),
      "Call find, findOne, aggregate, countDocuments, distinct, getIndexes or stats on a "
      "collection. After find, there can be sort, skip, limit, count and explain.");
}

// What a query asks of its method: the options in its arguments, and the calls that follow it.
class ShellOptions {
 public:
  // `allowed` are the options that the method has.
  ShellOptions(const Bson& given, Steps calls, std::initializer_list<std::string_view> allowed) {
    const auto set = [&](const std::string& name, const Bson& value) {
      // The studio has its own limits and layout, so these change nothing.
      if (is_among(name, {"toArray", "pretty", "cursor", "batchSize", "maxTimeMS"})) return;
      if (!is_among(name, allowed)) refuse_method(name);
      values_[name] = value;
    };
    given.view().for_each_field(
        [&](std::string_view name, BsonView value) { set(std::string(name), value); });
    for (const ShellStep& call : calls) {
      const bool is_count = is_among(call.name, {"count", "size", "itcount", "length"});
      const bool is_switch = call.name == "allowDiskUse" && call.arguments.empty();
      set(is_count ? "count" : call.name, is_switch ? Bson(true) : argument_of(call, 0));
    }
  }

  bool has(const std::string& name) const { return values_.contains(name); }
  // Missing if it is not given.
  Bson operator[](const std::string& name) const { return has(name) ? values_.at(name) : Bson(); }

  // Zero if it is not given.
  std::int64_t number(const std::string& name) const {
    const Bson value = (*this)[name];
    using enum BsonType;
    const BsonType type = value.view().type;
    const bool is_number = type == int32 || type == int64 || type == float64;
    const bool fits = type != float64 || std::abs(number_in<double>(value.view().bytes)) < 0x1p63;
    if (type == missing || (is_number && fits && value.view().integer() >= 0)) {
      return value.view().integer();
    }
    throw invalid_query(fmt::format("`{}` is not a number of documents.", name), "Give 0 or more.");
  }

 private:
  std::map<std::string, Bson> values_;
};

// Makes the command for one call of a method, and the calls that follow it.
class CommandMaker {
 public:
  CommandMaker(const Query& query, std::string collection, Steps steps)
      : batch_size_(static_cast<std::int64_t>(query.most_rows) + 1),
        collection_(std::move(collection)),
        method_(steps.front()),
        calls_(steps.subspan(1)) {}

  QueryCommand make() const {
    if (collection_.empty()) return on_database();
    const std::string& name = method_.name;
    if (name == "find" || name == "findOne") return find();
    if (name == "aggregate") return aggregate();
    if (name == "count" || name == "countDocuments") return count_documents();
    if (name == "distinct") return distinct();
    if (name == "getIndexes") return plain({{"listIndexes", collection_}, {"cursor", cursor()}});
    if (name == "stats") return plain({{"collStats", collection_}}, Answer::whole_reply);
    if (name != "estimatedDocumentCount") refuse_method(name);
    return plain({{"count", collection_}}, Answer::estimate);
  }

 private:
  Bson cursor() const { return document({{"batchSize", batch_size_}}); }

  QueryCommand plain(std::initializer_list<BsonField> fields,
                     Answer answer = Answer::documents) const {
    limit_arguments(method_, 0);
    const ShellOptions none({}, calls_, {});
    return {.command = document(fields), .answer = answer};
  }

  QueryCommand on_database() const {
    const std::string& name = method_.name;
    if (name == "stats") return plain({{"dbStats", 1}}, Answer::whole_reply);
    if (name == "getDBNames") return plain({{"listDatabases", 1}}, Answer::databases);
    if (name != "getCollectionNames" && name != "getCollectionInfos") refuse_method(name);
    return plain({{"listCollections", 1},
                  {"nameOnly", name == "getCollectionNames"},
                  {"authorizedCollections", true},
                  {"cursor", cursor()}});
  }

  static QueryCommand explained_if_asked(QueryCommand command, const ShellOptions& options) {
    if (!options.has("explain") || options["explain"].view() == Bson(false).view()) return command;
    const std::string verbosity(options["explain"].view().text());
    return {.command = document({{"explain", command.command},
                                 {"verbosity", verbosity.empty() ? "queryPlanner" : verbosity}}),
            .answer = Answer::whole_reply};
  }

  QueryCommand find() const {
    limit_arguments(method_, 3);
    const ShellOptions options(argument_of(method_, 2), calls_,
                               {"projection", "sort", "skip", "limit", "hint", "collation", "min",
                                "max", "comment", "allowDiskUse", "count", "explain"});
    if (options.has("count")) return aggregation(counting_stages(options), options);
    std::int64_t limit = method_.name == "findOne" ? 1 : batch_size_;
    if (options.number("limit") > 0) limit = std::min(limit, options.number("limit"));
    DocumentBuilder command;
    command.add({{"find", collection_},
                 {"filter", argument_of(method_, 0)},
                 {"projection",
                  options.has("projection") ? options["projection"] : argument_of(method_, 1)}});
    for (const char* name :
         {"sort", "skip", "hint", "collation", "min", "max", "comment", "allowDiskUse"}) {
      command.add({{name, options[name]}});
    }
    command.add({{"limit", limit}, {"batchSize", batch_size_}});
    return explained_if_asked({.command = command.finish()}, options);
  }

  std::vector<Bson> counting_stages(const ShellOptions& options) const {
    if (options.has("min") || options.has("max")) refuse_method("count");
    const Bson filter = method_.arguments.empty() ? document({}) : method_.arguments.front();
    std::vector<Bson> stages{document({{"$match", filter}})};
    for (const std::string name : {"skip", "limit"}) {
      if (options.number(name) > 0) stages.push_back(document({{"$" + name, options[name]}}));
    }
    stages.push_back(document({{"$count", "count"}}));
    return stages;
  }

  QueryCommand count_documents() const {
    limit_arguments(method_, 2);
    const ShellOptions options(argument_of(method_, 1), calls_,
                               {"skip", "limit", "hint", "collation", "comment"});
    return aggregation(counting_stages(options), options);
  }

  // The stages come in one array with the options after it, or else each as an argument.
  QueryCommand aggregate() const {
    const bool has_array = argument_of(method_, 0).view().type == BsonType::array;
    if (has_array) limit_arguments(method_, 2);
    const ShellOptions options(
        has_array ? argument_of(method_, 1) : Bson(), calls_,
        {"hint", "collation", "comment", "allowDiskUse", "let", "count", "explain"});
    std::vector<Bson> stages =
        has_array ? elements_of(method_.arguments.front().view()) : method_.arguments;
    if (options.has("count")) stages.push_back(document({{"$count", "count"}}));
    return aggregation(std::move(stages), options);
  }

  // The stages that write, $out and $merge, must come last. Appending a $limit therefore also makes
  // the server refuse them.
  QueryCommand aggregation(std::vector<Bson> stages, const ShellOptions& options) const {
    const std::string counted(stages.empty() ? "" : stages.back()["$count"].text());
    stages.push_back(document({{"$limit", batch_size_}}));
    DocumentBuilder command;
    command.add({{"aggregate", collection_}, {"pipeline", array_of(stages)}, {"cursor", cursor()}});
    for (const char* name : {"hint", "collation", "comment", "allowDiskUse", "let"}) {
      command.add({{name, options[name]}});
    }
    return explained_if_asked({.command = command.finish(),
                               .answer = counted.empty() ? Answer::documents : Answer::count,
                               .column = counted},
                              options);
  }

  QueryCommand distinct() const {
    limit_arguments(method_, 3);
    const std::string field(argument_of(method_, 0).view().text());
    if (field.empty() || field.contains('\0')) {
      throw invalid_query("distinct() names no field.", R"(Write distinct("status").)");
    }
    const ShellOptions options(argument_of(method_, 2), calls_, {"collation", "count"});
    return {.command = document({{"distinct", collection_},
                                 {"key", field},
                                 {"query", argument_of(method_, 1)},
                                 {"collation", options["collation"]}}),
            .answer = options.has("count") ? Answer::value_count : Answer::values,
            .column = options.has("count") ? "count" : field};
  }

  const std::int64_t batch_size_;
  const std::string collection_;
  const ShellStep& method_;
  const Steps calls_;
};

}  // namespace

QueryCommand command_for(const Query& query) {
  std::vector<ShellStep> all = read_shell_steps(query.text);
  // db.t.explain().find() means the same as db.t.find().explain().
  const auto explain = std::ranges::find_if(
      all, [](const ShellStep& step) { return step.is_call && step.name == "explain"; });
  if (explain != all.end()) std::rotate(explain, explain + 1, all.end());

  Steps steps = all;
  std::string database;
  while (!steps.empty() && steps.front().is_call && steps.front().name == "getSiblingDB") {
    database = take_name(steps, "getSiblingDB");
  }
  std::string collection = take_collection(steps);
  if (steps.empty() || database.contains('\0')) {
    throw invalid_query("It names nothing to do.", "Write it as db.orders.find({}).");
  }
  QueryCommand made = CommandMaker(query, std::move(collection), steps).make();
  made.database = made.answer == Answer::databases ? "admin" : database;
  const std::int64_t time_limit = query.time_limit.count();
  made.command = DocumentBuilder()
                     .add_fields_of(made.command.view())
                     .add({{"maxTimeMS", time_limit}})
                     .finish();
  return made;
}

}  // namespace rowtide::mongodb
