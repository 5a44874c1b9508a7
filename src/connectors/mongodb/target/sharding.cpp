#include "connectors/mongodb/target/sharding.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <string>
#include <string_view>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/plan.h"
#include "connectors/mongodb/target/staging.h"

namespace rowtide::mongodb {
namespace {

// `remedy` begins a sentence.
Problem cannot_keep(const TableMapping& mapping, std::string_view cause, std::string_view remedy) {
  return {.code = "mongodb.sharded_collection",
          .summary = fmt::format("{} has no key or no replica identity, and reloading it would "
                                 "lose the sharding of the collection {}.",
                                 to_string(mapping.source_table), mapping.table.name),
          .cause = std::string(cause),
          .fix = fmt::format("Give the table a primary key that is its replica identity, or name "
                             "an unsharded collection with `to`. {}",
                             remedy)};
}

Problem lacks_privileges(const Endpoint& endpoint, const TableMapping& mapping) {
  const Privileges privileges{
      {{"config", "collections"}, {"find"}},
      {{"config", "tags"}, {"find"}},
      {{endpoint.database, staging_name(mapping.owner)}, {"enableSharding"}}};
  // Only a role in `admin` can reach several databases.
  const auto grants = role_statements(endpoint, "admin",
                                      "rowtide_shard_" + owner_digest(mapping.owner), privileges);
  return cannot_keep(mapping,
                     "The MongoDB user may not read the shard key, or may not shard the "
                     "collection that is to replace this one.",
                     "Or, as an administrator, run: " + absl::StrJoin(grants, "; "));
}

// A shard filters out the documents of chunks that it does not own, and only in a sharded
// collection. Unlike the cluster's catalog, a query's plan is open to whoever may run the query.
bool is_sharded(Database& database, const std::string& collection, Stop stop) {
  const Bson reply = database.run(
      {{"explain", document({{"find", collection}})}, {"verbosity", "queryPlanner"}}, stop);
  const BsonView plan = reply["queryPlanner"]["winningPlan"]["shards"]["0"]["winningPlan"];
  // The slot-based engine puts its stages one level down.
  const BsonView top = plan["queryPlan"].exists() ? plan["queryPlan"] : plan;
  return top["stage"].text() == "SHARDING_FILTER";
}

Bson first_in_catalog(Database& database, const std::string& list, const Bson& filter, Stop stop) {
  return database.find({"config", list}, {{"filter", filter}, {"limit", 1}, {"singleBatch", true}},
                       {}, stop)["firstBatch"]["0"];
}

bool has_own_balancing(BsonView entry) {
  const auto is_off = [](BsonView flag) { return flag.exists() && flag.integer() == 0; };
  return entry["noBalance"].integer() != 0 || entry["maxChunkSizeBytes"].exists() ||
         is_off(entry["enableAutoMerge"]) || is_off(entry["permitMigrations"]);
}

}  // namespace

Bson sharding_to_keep(Database& database, const TableMapping& mapping, Stop stop) {
  const Server server = database.server(stop);
  if (!server.is_router || !is_sharded(database, mapping.table.name, stop)) return {};
  if (!server.renames_sharded) {
    throw Error(cannot_keep(mapping, "Before MongoDB 5.0, a sharded collection cannot be replaced.",
                            "Or upgrade the cluster."));
  }
  if (!database.denied(staging_name(mapping.owner), {"enableSharding"}, stop).empty())
    throw Error(lacks_privileges(database.endpoint(), mapping));

  const std::string in_full = database.name() + "." + mapping.table.name;
  Bson entry;
  Bson zone;
  try {
    entry = first_in_catalog(database, "collections", document({{"_id", in_full}}), stop);
    zone = first_in_catalog(database, "tags", document({{"ns", in_full}}), stop);
  } catch (const Refusal& refusal) {
    if (refusal.code() != unauthorized) throw;
    throw Error(lacks_privileges(database.endpoint(), mapping));
  }
  if (zone.view().exists()) {
    throw Error(cannot_keep(mapping, "MongoDB cannot replace a collection that has zones.",
                            "Or remove its ranges with sh.removeRangeFromZone()."));
  }
  // A collection that was only moved to another shard is listed too.
  if (!entry.view().exists() || entry["unsplittable"].integer() != 0) return {};
  if (has_own_balancing(entry.view())) {
    throw Error(cannot_keep(mapping, "The collection has balancer settings of its own.",
                            "Or set them back to their defaults."));
  }
  return document({{"key", entry["key"]}, {"unique", entry["unique"]}});
}

}  // namespace rowtide::mongodb
