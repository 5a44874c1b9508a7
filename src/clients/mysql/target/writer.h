#pragma once

#include <memory>
#include <string>

#include "clients/mysql/cluster.h"
#include "sdk/target.h"

namespace rowtide::mysql {

// What only one of an entity's writers may have at a time: its staging table, or a target table
// with no unique key.
struct Turn {
  // What the staging table was made with, while it is known to be empty.
  std::string staging_definition;

  static bool reusable() { return true; }
};

// `turns` is the entity's own, holds one, and must outlive the writer.
std::unique_ptr<Writer> make_writer(Cluster& cluster, Pool<Turn>& turns,
                                    const TableMapping& mapping, Stop stop);

}  // namespace rowtide::mysql
