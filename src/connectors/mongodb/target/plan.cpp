#include "connectors/mongodb/target/plan.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/documents.h"
#include "connectors/mongodb/target/sharding.h"
#include "connectors/mongodb/target/staging.h"
#include "sdk/checks.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {
namespace {

using namespace std::string_view_literals;

std::string in_quotes(const std::string& text) { return to_json(Bson(text).view()); }

std::optional<Problem> database_name_problem(const std::string& name) {
  constexpr std::size_t longest = 63;
  if (!name.empty() && name.size() <= longest &&
      name.find_first_of("/\\. \"$\0"sv) == std::string::npos) {
    return std::nullopt;
  }
  return Problem{.code = "mongodb.bad_database_name",
                 .summary = name.empty() ? "The MongoDB URL names no database."
                                         : "MongoDB does not allow the URL's database name.",
                 .cause = R"(A name has 1 to 63 bytes, and no space or any of / \ . " $)",
                 .fix = "End the URL with the database to write to: mongodb://host/shop"};
}

std::optional<Problem> primary_problem(const Server& server) {
  if (server.is_writable) return std::nullopt;
  return Problem{.code = "mongodb.not_primary",
                 .summary = "This MongoDB server does not take writes.",
                 .cause = "It is not its replica set's primary.",
                 .fix = "Turn off `direct_connection`, or name the primary in the URL.",
                 .retry = Retry::with_backoff};
}

std::optional<Problem> marking_problem(const Server& server) {
  if (!server.is_standalone) return std::nullopt;
  return Problem{.code = "mongodb.standalone",
                 .summary =
                     "`recursion_protection` needs transactions, which a standalone MongoDB "
                     "server lacks.",
                 .fix = "Make it a replica set, or remove the setting."};
}

std::optional<Problem> collection_name_problem(const std::string& database, const std::string& name,
                                               const Server& server) {
  const std::size_t longest = server.has_long_namespaces ? 255 : 120;
  if (!name.empty() && name.find_first_of("$\0"sv) == std::string::npos && !name.starts_with('.') &&
      !name.starts_with("system.") && database.size() + 1 + name.size() <= longest) {
    return std::nullopt;
  }
  return Problem{
      .code = "mongodb.bad_collection_name",
      .summary = fmt::format("MongoDB does not allow a collection named {}.", in_quotes(name)),
      .cause = fmt::format("A name has no $, starts with neither \".\" nor \"system.\", and with "
                           "its database's has at most {} bytes.",
                           longest),
      .fix = "Give the entity another name with `to`."};
}

std::optional<Problem> collection_kind_problem(const std::string& name, BsonView listed) {
  const BsonView options = listed["options"];
  std::string_view cause;
  if (options["collation"].exists()) cause = "Its default collation can make different ids equal.";
  if (options["capped"].integer() != 0) cause = "It is capped, and so drops old documents.";
  if (listed["type"].text() == "view") cause = "It is a view.";
  if (listed["type"].text() == "timeseries") cause = "It is a time series, where `_id` is no key.";
  if (cause.empty()) return std::nullopt;
  return Problem{
      .code = "mongodb.unsuitable_collection",
      .summary = fmt::format("The collection {} cannot mirror a table.", in_quotes(name)),
      .cause = std::string(cause),
      .fix = "Drop it so that Rowtide makes a plain one, or name another with `to`."};
}

std::optional<Problem> field_name_problem(const std::string& name, const TableMapping& mapping,
                                          const Server& server) {
  std::string_view cause;
  if (!server.has_free_field_names && !is_plain_name(name)) {
    if (mapping.settings.text("update") != "replace") {
      cause = "Before MongoDB 5.0, only `update: replace` can write a name with a dot.";
    }
    if (name.starts_with('$')) cause = "Before MongoDB 5.0, a name cannot start with $.";
  }
  if (name.empty() || name.contains('\0')) cause = "A name is not empty and has no NUL.";
  if (name == "_id") cause = "That field holds the document key.";
  if (cause.empty()) return std::nullopt;
  return Problem{.code = "mongodb.bad_field_name",
                 .summary = fmt::format("A column cannot be stored as {}.", in_quotes(name)),
                 .cause = std::string(cause),
                 .fix = fmt::format("Rename it on the entity: columns: {{{}: {{name: NEW_NAME}}}}",
                                    in_quotes(name))};
}

// The actions that an entity needs, by collection.
std::map<std::string, std::vector<std::string>> needed_actions(const TableMapping& mapping) {
  std::vector<std::string> actions{"find", "insert", "update", "remove"};
  if (!mapping.is_reloaded) return {{mapping.table.name, actions}};
  std::map<std::string, std::vector<std::string>> needed;
  if (mapping.key.empty()) needed.emplace(checkpoint_table_name, actions);
  // These allow a rename too, with no privilege on the whole database.
  actions.insert(actions.end(), {"createIndex", "dropCollection"});
  needed[staging_name(mapping.owner)] = actions;
  actions.emplace_back("listIndexes");
  needed[mapping.table.name] = actions;
  return needed;
}

std::vector<std::string> grants_for(const Endpoint& endpoint, const TableMapping& mapping) {
  if (endpoint.user.empty()) return {};
  // A table that comes to be reloaded may have its first role already.
  const std::string role =
      (mapping.is_reloaded ? "rowtide_reload_" : "rowtide_") + mapping.table.name;
  Privileges privileges{{{endpoint.database, ""}, {"listCollections"}}};
  for (const auto& [collection, actions] : needed_actions(mapping))
    privileges[{endpoint.database, collection}] = actions;
  return role_statements(endpoint, endpoint.database, role, privileges);
}

std::optional<Problem> privilege_problem(Database& database, const TableMapping& mapping,
                                         Stop stop) {
  std::vector<std::string> lacks;
  for (const auto& [collection, actions] : needed_actions(mapping)) {
    const std::vector<std::string> denied = database.denied(collection, actions, stop);
    if (!denied.empty())
      lacks.push_back(fmt::format("{} on {}", absl::StrJoin(denied, ", "), in_quotes(collection)));
  }
  if (lacks.empty()) return std::nullopt;
  const std::vector<std::string> grants = grants_for(database.endpoint(), mapping);
  return Problem{
      .code = "mongodb.permission_denied",
      .summary =
          fmt::format("The MongoDB user may not {} {}.",
                      mapping.is_reloaded ? "reload" : "write to", in_quotes(mapping.table.name)),
      .cause = fmt::format("Its roles lack these actions: {}.", absl::StrJoin(lacks, "; ")),
      .fix = grants.empty() ? "Give the user a role that has them."
                            : "As an administrator, run: " + absl::StrJoin(grants, "; ")};
}

// With no key, an `_id` depends on the name, the place and the form of every field.
std::string fields_fingerprint(const TableMapping& mapping) {
  std::string text;
  for (const MappedColumn& column : mapping.columns) {
    text += fmt::format(" {}:{}:{}", in_quotes(column.name), column.source ? column.source->id : 0,
                        column.type.name);
  }
  return text;
}

void plan_whole_documents(TargetPlan& plan, const TableMapping& mapping) {
  plan.notes.push_back({"document_key", "each document's own _id"});
  plan.fingerprint = "whole";
  const Settings& settings = mapping.settings;
  const bool reshapes = settings.has("document_key.prefix") ||
                        settings.has("document_key.suffix") ||
                        settings.has("document_key.fields") || settings.text("update") == "set" ||
                        settings.text("document_key.separator") != "::";
  if (!reshapes) return;
  plan.checks.push_back(Check::failed(
      "its rules apply to documents",
      {.code = "mapping.whole_documents",
       .summary = "MongoDB's documents arrive whole, so `document_key` and `update` cannot apply.",
       .fix = "Remove them from the entity."}));
}

void plan_documents(TargetPlan& plan, const TableMapping& mapping, const Server& server) {
  const std::size_t checks_before = plan.checks.size();
  for (const MappedColumn& column : mapping.columns) {
    if (auto problem = field_name_problem(column.name, mapping, server)) {
      plan.checks.push_back(Check::failed("field names are valid", *std::move(problem)));
    }
  }
  if (plan.checks.size() == checks_before) {
    plan.checks.push_back(Check::passed("field names are valid"));
  }

  plan.checks.push_back(check_finding("document key is one-to-one", [&] {
    const DocumentShape shape(mapping, server);
    plan.notes.push_back({"document_key", shape.key.preview(mapping)});
    plan.fingerprint = shape.key.fingerprint();
    if (mapping.key.empty()) plan.fingerprint += fields_fingerprint(mapping);
    const bool has_json = std::ranges::any_of(shape.fields, [](const DocumentShape::Field& field) {
      return field.type.stored == BsonType::document;
    });
    if (has_json && !shape.dollar_names) plan.fingerprint += " $-names-as-text";
    return std::nullopt;
  }));
}

}  // namespace

std::vector<Check> check_database(Database& database, Fence& fence, bool marks_writes, Stop stop) {
  std::vector<Check> checks;
  const auto passes = [&](const std::string& name, const auto& find_problem) {
    checks.push_back(check_finding(name, find_problem));
    return checks.back().outcome == Check::Outcome::passed;
  };
  const auto check_settings = [&] {
    write_concern_of(database.endpoint().settings);
    return database_name_problem(database.name());
  };
  const auto check_listing = [&] {
    database.collection("rowtide", stop);
    return std::nullopt;
  };
  bool sees_writes = true;
  const auto check_fence = [&] {
    sees_writes = fence.can_see_writes(stop);
    return std::nullopt;
  };
  if (passes("settings are valid", check_settings) &&
      passes("connects to a primary", [&] { return primary_problem(database.server(stop)); }) &&
      (!marks_writes ||
       passes("has transactions", [&] { return marking_problem(database.server(stop)); })) &&
      passes("may list collections", check_listing) &&
      passes("may list its running writes", check_fence) && !sees_writes) {
    checks.back() = Check::warning(
        checks.back().name,
        {.code = "mongodb.slow_start",
         .summary = "Writing begins only once `timeout` has passed since a start or a failure.",
         .cause = "This is a sharded cluster, or the server refuses $currentOp, so Rowtide cannot "
                  "see whether an earlier write is still running.",
         .fix = "To wait less, lower `timeout`."});
  }
  return checks;
}

TargetPlan plan_collection(Database& database, const TableMapping& mapping, Stop stop) {
  const std::string& name = mapping.table.name;
  const Server server = database.server(stop);
  const Bson listed = database.collection(name, stop);
  TargetPlan plan{.checks = {check_that("collection name is valid",
                                        collection_name_problem(database.name(), name, server)),
                             check_that("collection is a plain one",
                                        collection_kind_problem(name, listed.view())),
                             check_that("may write to the collection",
                                        privilege_problem(database, mapping, stop))},
                  .grants = grants_for(database.endpoint(), mapping)};
  if (mapping.is_reloaded)
    plan.checks.push_back(check_that("has the collection to itself", sharing_problem(mapping)));
  if (mapping.is_reloaded && server.is_router && listed.view().exists()) {
    plan.checks.push_back(check_finding("a reload keeps the sharding", [&] {
      sharding_to_keep(database, mapping, stop);
      return std::nullopt;
    }));
  }
  if (!listed.view().exists()) {
    plan.ddl.push_back(fmt::format("{}.createCollection({})", database_in_shell(database.name()),
                                   in_quotes(name)));
  }
  if (travels_whole(mapping)) {
    plan_whole_documents(plan, mapping);
  } else {
    plan_documents(plan, mapping, server);
  }
  return plan;
}

std::optional<Problem> sharing_problem(const TableMapping& mapping) {
  if (mapping.scope.empty()) return std::nullopt;
  return Problem{
      .code = "mongodb.shared_collection",
      .summary = fmt::format("{} has no key or no replica identity, so it cannot share {}.",
                             to_string(mapping.source_table), in_quotes(mapping.table.name)),
      .cause = "Reloading such a table replaces the whole collection, with others' documents.",
      .fix = "Give the table a primary key, or give the entity a collection of its own with `to`."};
}

std::vector<std::string> role_statements(const Endpoint& endpoint, const std::string& home,
                                         const std::string& role, const Privileges& privileges) {
  std::vector<Bson> listed;
  for (const auto& [on, actions] : privileges) {
    listed.push_back(
        document({{"resource", document({{"db", on.schema}, {"collection", on.name}})},
                  {"actions", array_of(std::vector<Bson>(actions.begin(), actions.end()))}}));
  }
  const Bson definition =
      document({{"role", role}, {"privileges", array_of(listed)}, {"roles", array({})}});
  const Bson roles = array({document({{"role", role}, {"db", home}})});
  const std::string auth_source = endpoint.settings.text("auth_source");
  return {
      fmt::format("{}.createRole({})", database_in_shell(home), to_json(definition.view())),
      fmt::format("{}.grantRolesToUser({}, {})",
                  database_in_shell(auth_source.empty() ? endpoint.database : auth_source),
                  in_quotes(endpoint.user), to_json(roles.view())),
  };
}

std::string database_in_shell(const std::string& name) {
  return fmt::format("db.getSiblingDB({})", in_quotes(name));
}

}  // namespace rowtide::mongodb
