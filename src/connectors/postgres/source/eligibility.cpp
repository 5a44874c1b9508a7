#include "connectors/postgres/source/eligibility.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "connectors/postgres/dialect.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// The columns whose old values the log keeps. Empty if there are none.
std::vector<std::string> identity_columns(const Relation& relation, const Leaf& leaf) {
  std::vector<std::string> columns;
  if (leaf.replica_identity == 'f') {
    for (const Attribute& attribute : relation.attributes) columns.push_back(attribute.name);
  }
  for (const UniqueIndex& index : leaf.indexes) {
    const bool chosen = (leaf.replica_identity == 'd' && index.primary) ||
                        (leaf.replica_identity == 'i' && index.replica_identity);
    if (chosen && index.immediate) columns = index.columns;
  }
  return columns;
}

std::optional<Problem> storage_problem(const Leaf& leaf) {
  if (leaf.logged && !leaf.foreign) return std::nullopt;
  return Problem{.code = "postgres.not_logged",
                 .summary = fmt::format("Changes to {} are not in the log.", to_string(leaf.name)),
                 .cause = leaf.foreign ? "It is a foreign table." : "It is an unlogged table.",
                 .fix = leaf.foreign ? "List the other partitions instead of their parent."
                                     : run_as("its owner", fmt::format("ALTER TABLE {} SET LOGGED;",
                                                                       quote(leaf.name)))};
}

// Up to version 17 the log leaves out generated columns, and from 18 only virtual ones. From 18
// the server also refuses to update a published table whose identity has one that is left out.
std::optional<Problem> generated_problem(const Relation& relation, const Leaf& leaf,
                                         std::span<const std::string> key, int server_version) {
  const bool strict = server_version >= 18;
  const std::vector<std::string> identity = identity_columns(relation, leaf);
  for (const std::string& name : strict ? std::span(identity) : key) {
    const Attribute* attribute = relation.attribute(name);
    if (attribute == nullptr || attribute->generated != (strict ? 'v' : 's')) continue;
    return Problem{
        .code = "postgres.generated_key",
        .summary = fmt::format("The log cannot identify the rows of {}.", to_string(leaf.name)),
        .cause =
            fmt::format("Its {} includes the generated column {}, which this server never logs.",
                        strict ? "replica identity" : "key", name),
        .fix = "Use a replica identity and a `key` with no such column."};
  }
  return std::nullopt;
}

Problem identity_problem(const Relation& relation, std::span<const Leaf* const> leaves,
                         std::span<const std::string> key) {
  std::vector<std::string> statements;
  for (const Leaf* leaf : leaves) {
    const bool key_is_primary = std::ranges::any_of(leaf->indexes, [&](const UniqueIndex& index) {
      return index.primary && index.immediate && is_subset(key, index.columns);
    });
    statements.push_back(fmt::format("ALTER TABLE {} REPLICA IDENTITY {}", quote(leaf->name),
                                     key_is_primary ? "DEFAULT" : "FULL"));
  }
  const std::string first = to_string(leaves.front()->name);
  const std::vector<std::string> identity = identity_columns(relation, *leaves.front());
  return {
      .code = "postgres.replica_identity",
      .summary = fmt::format("The log cannot identify the rows of {}.", to_string(relation.name)),
      .cause = identity.empty()
                   ? fmt::format("{} has no usable replica identity, so publishing it would "
                                 "make the application's UPDATE and DELETE fail.",
                                 first)
                   : fmt::format("The replica identity of {} is ({}), but the key is ({}).", first,
                                 sql::list(identity), sql::list(key)),
      .fix = run_as("its owner", script(statements))};
}

struct Extension {
  const char* catalog;  // A relation that it installs, which every role may read.
  const char* tables;   // A query of that relation, for the regclass of each affected table.
  const char* cause;
  const char* fix;
};

constexpr auto extensions = std::to_array<Extension>({
    {.catalog = "pg_catalog.pg_dist_partition",
     .tables = "SELECT logicalrelid FROM pg_catalog.pg_dist_partition",
     .cause = "Citus has distributed it, so its rows and their changes are in shards.",
     .fix = "Leave it out of the pipeline, or undo that with undistribute_table()."},
    {.catalog = "timescaledb_information.hypertables",
     .tables = "SELECT format('%I.%I', hypertable_schema, hypertable_name)::regclass "
               "FROM timescaledb_information.hypertables WHERE compression_enabled "
               "AND has_schema_privilege(hypertable_schema, 'USAGE')",
     .cause = "TimescaleDB compresses it, which moves rows out of its chunks.",
     .fix = "Leave it out of the pipeline, or decompress its chunks and turn compression off."},
});

}  // namespace

bool is_safe_to_publish(const Relation& relation, const Leaf& leaf, int server_version) {
  return !storage_problem(leaf) && !generated_problem(relation, leaf, {}, server_version) &&
         !identity_columns(relation, leaf).empty();
}

bool is_safe_to_publish_whole(const Relation& relation, int server_version) {
  const auto is_safe = [&](const Leaf& leaf) {
    return is_safe_to_publish(relation, leaf, server_version);
  };
  return relation.partitioned && is_safe({.indexes = relation.indexes}) &&
         std::ranges::all_of(relation.leaves, is_safe);
}

bool hides_edits(const Relation& relation, const Leaf& leaf) {
  return !storage_problem(leaf) && identity_columns(relation, leaf).empty();
}

bool hides_edits(const Relation& relation) {
  return std::ranges::any_of(relation.leaves,
                             [&](const Leaf& leaf) { return hides_edits(relation, leaf); });
}

bool counts_edits(Connection& connection, Stop stop) {
  constexpr const char* query = R"(
    SELECT current_setting('track_counts')::bool AND NOT EXISTS (
      SELECT FROM pg_db_role_setting, unnest(setconfig) setting
      WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        AND NOT substring(setting FROM '^track_counts=(.*)')::bool))";
  return connection.run(query, stop).front().flag(0);
}

std::optional<Problem> reloading_problem(const Relation& relation, int server_version) {
  for (const Leaf& leaf : relation.leaves) {
    if (auto problem = storage_problem(leaf)) return problem;
    if (auto problem = generated_problem(relation, leaf, {}, server_version)) return problem;
  }
  return std::nullopt;
}

std::optional<Problem> reloading_warning(const Relation& relation,
                                         std::span<const std::string> key) {
  std::vector<const Leaf*> uncovered;
  std::vector<std::string> statements;
  for (const Leaf& leaf : relation.leaves) {
    const bool is_covered = key.empty() ? leaf.replica_identity == 'f'
                                        : is_subset(key, identity_columns(relation, leaf));
    if (is_covered) continue;
    uncovered.push_back(&leaf);
    statements.push_back(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", quote(leaf.name)));
  }
  if (uncovered.empty()) return std::nullopt;
  return Problem{
      .code = "postgres.copied_again",
      .summary = fmt::format("{} is copied again whenever it is updated or deleted from.",
                             to_string(relation.name)),
      .cause = fmt::format("The log cannot identify the rows of {}, so only inserts are followed.",
                           to_string(uncovered.front()->name)),
      .fix = key.empty() ? run_as("its owner", script(statements))
                         : identity_problem(relation, uncovered, key).fix};
}

std::optional<Problem> unlogged_column_warning(const Relation& relation,
                                               std::span<const Column> columns,
                                               int server_version) {
  for (const Column& column : columns) {
    const Attribute* attribute = relation.attribute(column.name);
    if (attribute == nullptr || attribute->generated != (server_version >= 18 ? 'v' : 's'))
      continue;
    return Problem{
        .code = "postgres.copied_again",
        .summary = fmt::format("{} is copied again after every change.", to_string(relation.name)),
        .cause = fmt::format("The log leaves out its generated column {}, and cannot identify a "
                             "row to read it from.",
                             column.name),
        .fix = "Give the table a primary key as its replica identity, or `skip` that column."};
  }
  return std::nullopt;
}

std::optional<Problem> logging_problem(const Relation& relation, std::span<const std::string> key,
                                       int server_version) {
  std::vector<const Leaf*> uncovered;
  for (const Leaf& leaf : relation.leaves) {
    if (auto problem = storage_problem(leaf)) return problem;
    if (auto problem = generated_problem(relation, leaf, key, server_version)) return problem;
    const std::vector<std::string> identity = identity_columns(relation, leaf);
    if (identity.empty() || !is_subset(key, identity)) uncovered.push_back(&leaf);
  }
  if (uncovered.empty()) return std::nullopt;
  return identity_problem(relation, uncovered, key);
}

std::map<Oid, Problem> tables_stored_elsewhere(Connection& connection, Stop stop) {
  std::map<Oid, Problem> tables;
  for (const Extension& extension : extensions) {
    const Result installed = connection.query(
        R"(SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           WHERE n.nspname = split_part($1::text, '.', 1) AND c.relname = split_part($1::text, '.', 2))",
        {extension.catalog}, stop);
    if (installed.empty()) continue;
    for (const Record row : connection.run(
             fmt::format("SELECT t::oid, t FROM ({}) found(t)", extension.tables), stop)) {
      tables[row.oid(0)] = {.code = "postgres.stored_elsewhere",
                            .summary = fmt::format("Rowtide cannot read {}.", row.text(1)),
                            .cause = extension.cause,
                            .fix = extension.fix};
    }
  }
  return tables;
}

}  // namespace rowtide::postgres
