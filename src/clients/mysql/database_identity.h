#pragma once

#include <string>
#include <string_view>

#include "clients/mysql/cluster.h"
#include "sdk/database_identity.h"

namespace rowtide::mysql {

// Adds one host's clues to `identity`, which is empty for the first host.
DatabaseIdentity identify_database(Connection& connection, const std::string& database,
                                   DatabaseIdentity identity, Stop stop);
// The identity of the URL's database, from all of its hosts, whether or not that database exists.
DatabaseIdentity identify_database(Cluster& cluster, Stop stop);

// The rest is for Dialect::add_clues().

// The query's first cell. Empty if it has none, or this release or this user cannot give it.
std::string value_if_known(Connection& connection, std::string_view query, Stop stop);

// Adds when the oldest tables of `database` were made, which a dump does not carry over. Those of
// all databases serve if `database` is empty. Each value includes `storage`, which should differ
// for a copy. Returns whether there were any.
bool add_table_clues(Connection& connection, const std::string& database, std::string_view storage,
                     DatabaseIdentity& identity, Stop stop);

}  // namespace rowtide::mysql
