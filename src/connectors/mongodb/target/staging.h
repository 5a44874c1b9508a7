#pragma once

#include <string>
#include <string_view>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// Stands for an entity in names and ids. It is stored, so it must not change.
std::string owner_digest(std::string_view owner);

std::string staging_name(std::string_view owner);

// Drops the entity's staging collection. Returns whether there was one.
bool drop_staging(Database& database, std::string_view owner, Stop stop);

// A collection that is filled out of readers' sight, and then takes the place of the entity's.
class Staging {
 public:
  // Makes it empty, with the options, indexes, shard key and lasting_uuid() of the entity's
  // collection. `mapping` must outlive it.
  Staging(Database& database, Fence& fence, const TableMapping& mapping, Stop stop);

  const std::string& name() const { return name_; }
  // Its own UUID, which it keeps under its new name.
  const Bson& uuid() const { return uuid_; }

  // Throws TransactionLost if the entity's collection has another definition by now, which the
  // swap would lose, or if this one was dropped meanwhile and so lacks rows.
  void confirm(Stop stop) const;
  // Replaces the entity's collection, durably and in one step.
  void swap_in(Stop stop);

 private:
  // The `options`, `indexes` and `sharding` that a successor of the entity's collection must have.
  Bson read_definition(Stop stop) const;

  Database& database_;
  Fence& fence_;
  const TableMapping& mapping_;
  std::string name_;
  Bson definition_;
  Bson uuid_;
};

}  // namespace rowtide::mongodb
