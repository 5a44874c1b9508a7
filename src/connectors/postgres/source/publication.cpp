#include "connectors/postgres/source/publication.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/eligibility.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// to_jsonb() reads the columns that only later versions have.
constexpr const char* publication_query = R"(
  SELECT oid, pg_has_role(pubowner, 'USAGE'), puballtables,
    pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot,
    to_jsonb(p) ->> 'pubgencols' = 'n', xmin, obj_description(oid, 'pg_publication'),
       pubinsert AND pubtruncate, pubupdate OR pubdelete
FROM pg_publication p WHERE pubname = $1::text)";

constexpr const char* members_query = R"(
  SELECT r.prrelid, r.oid, n.nspname, c.relname, {}
  FROM pg_publication_rel r JOIN pg_class c ON c.oid = r.prrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE r.prpubid = $1::text::oid)";
constexpr const char* is_filtered = "r.prqual IS NOT NULL OR r.prattrs IS NOT NULL";
constexpr const char* some_members_condition = " AND r.prrelid = ANY($2::text[]::oid[])";

constexpr const char* schemas_query =
    "SELECT pnnspid, oid FROM pg_publication_namespace WHERE pnpubid = $1::text::oid";

// ONLY keeps out a table's children, but not its partitions.
std::string as_sql(const Publication::Entry& entry) { return "ONLY " + quote(entry.name); }

std::string names_for_people(std::span<const Publication::Entry> entries) {
  return sql::list(entries, [](const Publication::Entry& entry) { return to_string(entry.name); });
}

}  // namespace

Publication::Publication(Connection& connection, const SourceNames& names, Stop stop,
                         std::optional<std::span<const Oid>> only)
    : name_(names.publication),
      named_by_user_(names.publication_is_users),
      is_extensible_(names.extends_publication),
      is_of_inserts_(names.is_of_inserts),
      server_version_(connection.major_version()) {
  const Result found = connection.query(publication_query, {name_}, stop);
  if (found.empty()) return;
  const Record own = found.front();
  oid_ = own.oid(0);
  owned_ = own.flag(1);
  all_tables_ = own.flag(2);
  has_its_operations_ = is_of_inserts_ ? own.flag(8) && !own.flag(9) : own.flag(3);
  // One that has updates is another reader's, and a table that is added to it could not be updated.
  if (is_of_inserts_ && own.flag(9)) owned_ = false;
  via_root_ = own.flag(4);
  omits_stored_columns_ = own.flag(5);
  version_ = own.text(6);
  note_ = PublicationNote::parse(own.text(7));
  if (server_version_ >= 15) {
    for (const Record row : connection.query(schemas_query, {own.text(0)}, stop)) {
      schemas_[row.oid(0)] = row.oid(1);
    }
  }
  const auto as_text = [](Oid table) { return std::to_string(table); };
  const std::string query =
      fmt::format(members_query, server_version_ >= 15 ? is_filtered : "false");
  const Result members = only ? connection.query(query + some_members_condition,
                                                 {own.text(0), TextArray::of(*only, as_text)}, stop)
                              : connection.query(query, {own.text(0)}, stop);
  for (const Record row : members) {
    members_[row.oid(0)] = {.entry = row.oid(1), .name = row.name(2), .filtered = row.flag(4)};
  }
}

bool Publication::may_add_tables() const {
  return (!named_by_user_ || is_extensible_) && (!exists() || (owned_ && !all_tables_));
}

std::string Publication::options() const {
  return fmt::format("(publish = 'insert, {}truncate', publish_via_partition_root = false{})",
                     is_of_inserts_ ? "" : "update, delete, ",
                     server_version_ >= 18 ? ", publish_generated_columns = stored" : "");
}

std::vector<const Leaf*> Publication::leaves_of(const Relation& table) const {
  std::vector<const Leaf*> leaves;
  for (const Leaf& leaf : table.leaves) {
    if (is_of_inserts_ ? hides_edits(table, leaf)
                       : is_safe_to_publish(table, leaf, server_version_))
      leaves.push_back(&leaf);
  }
  return leaves;
}

std::vector<Publication::Entry> Publication::entries_of(const Relation& table) const {
  if (!is_of_inserts_ && is_safe_to_publish_whole(table, server_version_)) {
    return {{table.oid, table.name, table.rights.own}};
  }
  std::vector<Entry> entries;
  for (const Leaf* leaf : leaves_of(table)) entries.push_back({leaf->oid, leaf->name, leaf->owned});
  return entries;
}

std::vector<Publication::Entry> Publication::missing_entries(
    std::span<const Relation* const> tables) const {
  std::vector<Entry> missing;
  std::set<Oid> seen;
  for (const Relation* table : tables) {
    for (Entry& entry : entries_of(*table)) {
      if (!members_.contains(entry.table) && seen.insert(entry.table).second) {
        missing.push_back(std::move(entry));
      }
    }
  }
  return missing;
}

std::string Publication::create(std::span<const Entry> entries) const {
  return fmt::format("CREATE PUBLICATION {}{}{} WITH {}", quote(name_),
                     entries.empty() ? "" : " FOR TABLE ", sql::list(entries, as_sql), options());
}

std::string Publication::add(std::span<const Entry> entries) const {
  return fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quote(name_), sql::list(entries, as_sql));
}

std::string Publication::set_usual_options() const {
  return fmt::format("ALTER PUBLICATION {} SET {}", quote(name_), options());
}

std::vector<Problem> Publication::problems(Connection& connection,
                                           std::span<const Relation* const> tables,
                                           std::span<const Relation* const> uncarried,
                                           Stop stop) const {
  if (!may_add_tables() && !exists()) {
    return {
        {.code = "postgres.no_publication",
         .summary = fmt::format("The publication {} does not exist.", name_),
         .cause = is_of_inserts_ ? "Tables with no replica identity need it beside the one that "
                                   "`publication` names."
                                 : "The source's `publication` setting names it.",
         .fix = run_as("a superuser or the tables' owner", create(missing_entries(tables)) + ';')}};
  }
  std::vector<Problem> found;
  const auto note = [&](std::optional<Problem> problem) {
    if (problem) found.push_back(std::move(*problem));
  };
  if (!is_managed()) note(options_problem(tables));
  if (may_add_tables()) {
    note(rights_problem(connection, tables, stop));
  } else if (found.empty() && !uncarried.empty()) {
    note(coverage_problem(connection, uncarried, stop));
  }
  for (const Relation* table : tables) note(filter_problem(*table));
  return found;
}

std::optional<Problem> Publication::warning(std::span<const Relation* const> tables) const {
  if (is_managed()) return std::nullopt;
  const auto exposed = std::ranges::find_if(tables, [&](const Relation* table) {
    return table->partitioned && !is_safe_to_publish_whole(*table, server_version_) &&
           members_.contains(table->oid);
  });
  if (exposed == tables.end()) return std::nullopt;
  return Problem{
      .code = "postgres.new_partitions",
      .summary = fmt::format("The application could not update a new partition of {}.",
                             to_string((*exposed)->name)),
      .cause = fmt::format("The publication {} takes in each at once, and with no primary key to "
                           "inherit it has no replica identity.",
                           name_),
      .fix =
          "Set REPLICA IDENTITY in the transaction that creates a partition, or publish the "
          "partitions in place of their parent."};
}

std::optional<Problem> Publication::rights_problem(Connection& connection,
                                                   std::span<const Relation* const> tables,
                                                   Stop stop) const {
  const std::vector<Entry> missing = missing_entries(tables);
  std::vector<Entry> foreign = missing;
  std::erase_if(foreign, [](const Entry& entry) { return entry.owned; });
  const auto lacking = [&](std::string_view lack, const std::string& statement) {
    return Problem{.code = "postgres.cannot_publish",
                   .summary = fmt::format("Rowtide may not set up the publication {}.", name_),
                   .cause = fmt::format("The role {} {}.", connection.user(), lack),
                   .fix = run_as("a superuser or the tables' owner", statement + ';')};
  };
  if (!foreign.empty()) {
    return lacking("does not own " + names_for_people(foreign),
                   exists() ? add(foreign) : create(missing));
  }
  const char* const may_create = "SELECT has_database_privilege(current_database(), 'CREATE')";
  if (exists() || connection.run(may_create, stop).front().flag(0)) return std::nullopt;
  // When a connection is tested alone, there are no tables to publish, so the fix is the grant.
  const std::string grant = fmt::format("GRANT CREATE ON DATABASE {} TO {}",
                                        quote(connection.database()), quote(connection.user()));
  return lacking("lacks CREATE on the database", tables.empty() ? grant : create(missing));
}

std::optional<Problem> Publication::options_problem(std::span<const Relation* const> tables) const {
  const auto has_generated_key = [](const Relation* table) {
    return std::ranges::any_of(table->indexes, [&](const UniqueIndex& index) {
      return (index.primary || index.replica_identity) &&
             std::ranges::any_of(table->attributes, [&](const Attribute& attribute) {
               return attribute.generated != '\0' && is_subset({&attribute.name, 1}, index.columns);
             });
    });
  };
  std::string cause;
  if (!has_its_operations_) {
    cause = is_of_inserts_ ? "It must publish insert and truncate, and nothing else."
                           : "It does not publish all of insert, update, delete and truncate.";
  } else if (via_root_ && std::ranges::any_of(tables, &Relation::partitioned)) {
    cause = "With publish_via_partition_root, the log is silent when a partition is truncated.";
  } else if (omits_stored_columns_ && std::ranges::any_of(tables, has_generated_key)) {
    cause = "It leaves out a generated column that is part of a key.";
  } else {
    return std::nullopt;
  }
  return Problem{.code = "postgres.publication_options",
                 .summary = fmt::format("The publication {} leaves out changes.", name_),
                 .cause = cause,
                 .fix = run_as("its owner", set_usual_options() + ';')};
}

std::optional<Problem> Publication::filter_problem(const Relation& table) const {
  for (const Leaf& leaf : table.leaves) {
    const auto member = members_.find(leaf.oid);
    if (member == members_.end() || !member->second.filtered) continue;
    return Problem{
        .code = "postgres.publication_filter",
        .summary =
            fmt::format("The publication {} carries only part of {}.", name_, to_string(leaf.name)),
        .cause = "It has a row filter or a column list. Rowtide's `where` and `skip` do that job.",
        .fix = run_as("its owner", fmt::format("ALTER PUBLICATION {0} DROP TABLE ONLY {1}; "
                                               "ALTER PUBLICATION {0} ADD TABLE ONLY {1};",
                                               quote(name_), quote(leaf.name)))};
  }
  return std::nullopt;
}

// Asks the server, because a publication also carries tables by way of their schemas and parents.
std::optional<Problem> Publication::coverage_problem(Connection& connection,
                                                     std::span<const Relation* const> tables,
                                                     Stop stop) const {
  std::set<Oid> carried;
  for (const Record row :
       connection.query("SELECT relid FROM pg_get_publication_tables($1::text)", {name_}, stop)) {
    carried.insert(row.oid(0));
  }
  std::vector<const Relation*> lacking;
  std::ranges::copy_if(tables, std::back_inserter(lacking), [&](const Relation* table) {
    return std::ranges::any_of(table->leaves,
                               [&](const Leaf& leaf) { return !carried.contains(leaf.oid); });
  });
  std::vector<Entry> absent = missing_entries(lacking);
  std::erase_if(absent, [&](const Entry& entry) { return carried.contains(entry.table); });
  if (absent.empty()) return std::nullopt;
  return Problem{
      .code = "postgres.not_published",
      .summary = fmt::format("The publication {} lacks {}.", name_, names_for_people(absent)),
      .cause = "Rowtide does not alter a publication that the user named or another role owns.",
      .fix = run_as("a superuser or the tables' owner", add(absent) + ';')};
}

bool can_be_followed(const Selection& selection) {
  return !selection.key.empty() || !selection.needs_key || selection.is_reloaded;
}

std::vector<TableName> keyed_tables(const SourceNeeds& needs) {
  std::vector<TableName> names;
  for (const Selection& selection : needs.selections) {
    if (can_be_followed(selection)) names.push_back(selection.table);
  }
  return names;
}

std::set<TableName> reloaded_tables(const SourceNeeds& needs) {
  std::set<TableName> names;
  for (const Selection& selection : needs.selections) {
    if (selection.is_reloaded) names.insert(selection.table);
  }
  return names;
}

}  // namespace rowtide::postgres
