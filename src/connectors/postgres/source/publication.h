#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/publication_name.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// The publication that a pipeline reads, as it was when this object was made. Rowtide manages it
// unless the user named it or another role owns it.
class Publication {
 public:
  struct Member {
    Oid entry = 0;  // In pg_publication_rel.
    TableName name;
    bool filtered = false;  // By rows or by columns.
  };

  // A table to name in it, so that it carries a part or the whole of one of the pipeline's.
  struct Entry {
    Oid table = 0;
    TableName name;
    bool owned = false;
  };

  // With `only`, it can tell of no other tables, and is quick however many there are.
  Publication(Connection& connection, const SourceNames& names, Stop stop,
              std::optional<std::span<const Oid>> only = std::nullopt);

  const std::string& name() const { return name_; }
  Oid oid() const { return oid_; }
  bool exists() const { return oid_ != 0; }
  bool is_managed() const { return !named_by_user_ && may_add_tables(); }
  bool may_add_tables() const;
  bool has_usual_options() const { return all_operations_ && !via_root_ && !omits_stored_columns_; }

  // Differs once its options have been set, even if they have been set back.
  const std::string& version() const { return version_; }
  bool has_all_tables() const { return all_tables_; }
  bool has_all_operations() const { return all_operations_; }
  bool names_changes_by_root() const { return via_root_; }
  const std::map<Oid, Member>& members() const { return members_; }  // By table.
  const std::map<Oid, Oid>& schemas() const { return schemas_; }     // The entry of each.
  const PublicationNote& note() const { return note_; }

  // Those that it lacks of the entries that carry all of these tables that is safe to publish.
  std::vector<Entry> missing_entries(std::span<const Relation* const> tables) const;

  std::string create(std::span<const Entry> entries) const;
  std::string add(std::span<const Entry> entries) const;
  std::string set_usual_options() const;

  // Why it does not carry all the changes of these tables, and publish() cannot make it.
  std::vector<Problem> problems(Connection& connection, std::span<const Relation* const> tables,
                                Stop stop) const;
  // If it would take in a new partition that the application could then not update.
  std::optional<Problem> warning(std::span<const Relation* const> tables) const;

 private:
  std::string options() const;
  std::optional<Problem> rights_problem(Connection& connection,
                                        std::span<const Relation* const> tables, Stop stop) const;
  std::optional<Problem> options_problem(std::span<const Relation* const> tables) const;
  std::optional<Problem> filter_problem(const Relation& table) const;
  std::optional<Problem> coverage_problem(Connection& connection,
                                          std::span<const Relation* const> tables, Stop stop) const;

  std::string name_;
  bool named_by_user_;
  bool is_extensible_;
  int server_version_;
  Oid oid_ = 0;
  std::string version_;
  bool owned_ = false;
  bool all_tables_ = false;
  bool all_operations_ = true;
  bool via_root_ = false;
  bool omits_stored_columns_ = false;  // Though this server could send them.
  std::map<Oid, Member> members_;
  std::map<Oid, Oid> schemas_;
  PublicationNote note_;
};

// The tables that the pipeline can follow: those that have a key or need none.
std::vector<TableName> keyed_tables(const SourceNeeds& needs);

// Those of `relations` that can be published with no harm to the application.
std::vector<const Relation*> publishable(std::span<const Relation> relations, int server_version);

}  // namespace rowtide::postgres
