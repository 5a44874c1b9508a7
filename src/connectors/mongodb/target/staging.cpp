#include "connectors/mongodb/target/staging.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/sharding.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {
namespace {

Bson without_field(BsonView fields, std::string_view unwanted) {
  DocumentBuilder rest;
  fields.for_each_field([&](std::string_view name, BsonView value) {
    if (name != unwanted) rest.add({{name, value}});
  });
  return rest.finish();
}

void run_durably(Database& database, const std::string& on, const Bson& command, Stop stop) {
  const Bson whole = DocumentBuilder()
                         .add_fields_of(command.view())
                         .add({{"writeConcern", write_concern_of(database.endpoint().settings)},
                               {"maxTimeMS", std::int64_t{database.time_limit().count()}}})
                         .finish();
  const Bson reply = database.lease(stop)->run(on, whole.view(), stop);
  if (const BsonView error = reply["writeConcernError"]; error.exists()) {
    throw Error(write_concern_problem(error));
  }
}

}  // namespace

std::string owner_digest(std::string_view owner) {
  return fmt::format("{:016x}", XXH64(owner.data(), owner.size(), 0));
}

std::string staging_name(std::string_view owner) {
  return std::string(staging_prefix) + owner_digest(owner);
}

bool drop_staging(Database& database, std::string_view owner, Stop stop) {
  const std::string name = staging_name(owner);
  if (!database.collection(name, stop).view().exists()) return false;
  run_durably(database, database.name(), document({{"drop", name}}), stop);
  return true;
}

Staging::Staging(Database& database, Fence& fence, const TableMapping& mapping, Stop stop)
    : database_(database),
      fence_(fence),
      mapping_(mapping),
      name_(staging_name(mapping.owner)),
      definition_(read_definition(stop)) {
  try {
    drop_staging(database_, mapping.owner, stop);
    const Bson create =
        DocumentBuilder().add({{"create", name_}}).add_fields_of(definition_["options"]).finish();
    run_durably(database_, database_.name(), create, stop);
    // With the indexes there first, a row that breaks one is refused like any other.
    if (const BsonView indexes = definition_["indexes"]; indexes["0"].exists()) {
      run_durably(database_, database_.name(),
                  document({{"createIndexes", name_}, {"indexes", indexes}}), stop);
    }
    if (const BsonView sharding = definition_["sharding"]; sharding.exists()) {
      const Bson shard = DocumentBuilder()
                             .add({{"shardCollection", database_.name() + "." + name_}})
                             .add_fields_of(sharding)
                             .finish();
      run_durably(database_, "admin", shard, stop);
    }
  } catch (...) {
    fence_.note_unknown_outcome();
    throw;
  }
  uuid_ = database_.collection(name_, stop)["info"]["uuid"];
}

Bson Staging::read_definition(Stop stop) const {
  const Bson listed = database_.collection(mapping_.table.name, stop);
  if (!listed.view().exists()) {
    throw Error({.code = "mongodb.collection_changed",
                 .summary = fmt::format("The collection {} was dropped.", mapping_.table.name),
                 .fix = "Rowtide makes it again and fills it.",
                 .retry = Retry::with_backoff});
  }
  const Bson validator =
      DocumentBuilder()
          .add({{"$comment", comment_for_successor(listed.view())}})
          .add_fields_of(without_field(listed["options"]["validator"], "$comment").view())
          .finish();
  const Bson options = DocumentBuilder()
                           .add_fields_of(without_field(listed["options"], "validator").view())
                           .add({{"validator", validator}})
                           .finish();

  // A collection has at most 64 indexes, so one batch has them all.
  const Bson reply = database_.run({{"listIndexes", mapping_.table.name}}, stop);
  std::vector<Bson> indexes;
  reply["cursor"]["firstBatch"].for_each([&](BsonView index) {
    const bool comes_with_collection =
        index["name"].text() == "_id_" || index["clustered"].exists();
    if (!comes_with_collection) indexes.push_back(without_field(index, "ns"));
  });
  return document({{"options", options},
                   {"indexes", array_of(indexes)},
                   {"sharding", sharding_to_keep(database_, mapping_, stop)}});
}

void Staging::confirm(Stop stop) const {
  const auto start_over = [](std::string summary) {
    return TransactionLost({.code = "mongodb.collection_changed",
                            .summary = std::move(summary),
                            .fix = "Rowtide loads it again.",
                            .retry = Retry::with_backoff});
  };
  // A write to a dropped collection makes a new one, and reports nothing.
  if (database_.collection(name_, stop)["info"]["uuid"] != uuid_.view())
    throw start_over(fmt::format("{} was dropped during a reload.", name_));
  if (read_definition(stop).view() != definition_.view()) {
    throw start_over(fmt::format("The indexes, options or sharding of {} changed during a reload.",
                                 mapping_.table.name));
  }
}

void Staging::swap_in(Stop stop) {
  const Bson rename = document({{"renameCollection", database_.name() + "." + name_},
                                {"to", database_.name() + "." + mapping_.table.name},
                                {"dropTarget", true}});
  try {
    run_durably(database_, "admin", rename, stop);
  } catch (...) {
    fence_.note_unknown_outcome();
    throw;
  }
}

}  // namespace rowtide::mongodb
