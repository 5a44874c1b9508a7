#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "sdk/source.h"

// Whether the log can tell a table's rows apart. Publishing a table where it cannot would make the
// application's own UPDATE and DELETE fail.

namespace rowtide::postgres {

std::vector<std::string> key_names(const Selection& selection);

// Whether the log can carry the leaf's changes with no harm to the application.
bool is_safe_to_publish(const Relation& relation, const Leaf& leaf, int server_version);
// Whether the same holds of a partitioned table, and of each partition that it may get. A new one
// inherits the primary key, but no other replica identity.
bool is_safe_to_publish_whole(const Relation& relation, int server_version);

// Why the log cannot carry this table's changes with their old `key`, if it cannot. With an empty
// key, whether publishing it would be harmful at all.
std::optional<Problem> logging_problem(const Relation& relation, std::span<const std::string> key,
                                       int server_version);

}  // namespace rowtide::postgres
