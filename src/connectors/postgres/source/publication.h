#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/names.h"
#include "sdk/change_log.h"

namespace rowtide::postgres {

// A publication that a pipeline reads, as it was when this object was made. Rowtide manages it
// unless the user named it or another role owns it. See for_inserts() for the second kind.
class Publication {
 public:
  // A table that the publication lists.
  struct Member {
    Oid entry = 0;  // The OID of its row in pg_publication_rel.
    TableName name;
    bool filtered = false;  // By rows or by columns.
  };

  // A table that the publication should list: one of the pipeline's, or a part of one.
  struct Entry {
    Oid table = 0;
    TableName name;
    bool owned = false;
  };

  // With `only`, members() has just those tables, which is quick however many the publication
  // lists.
  Publication(Connection& connection, const SourceNames& names, Stop stop,
              std::optional<std::span<const Oid>> only = std::nullopt);

  const std::string& name() const { return name_; }
  Oid oid() const { return oid_; }
  bool exists() const { return oid_ != 0; }
  bool is_managed() const { return !named_by_user_ && may_add_tables(); }
  bool may_add_tables() const;
  bool has_usual_options() const {
    return has_its_operations_ && !via_root_ && !omits_stored_columns_;
  }

  // Differs once the publication's options have been set, even if they have been set back.
  const std::string& version() const { return version_; }
  bool has_all_tables() const { return all_tables_; }
  // All four or, for the publication of inserts, just those and truncations.
  bool has_its_operations() const { return has_its_operations_; }
  bool names_changes_by_root() const { return via_root_; }
  const std::map<Oid, Member>& members() const { return members_; }  // By table.
  const std::map<Oid, Oid>& schemas() const { return schemas_; }     // Entries, by schema.
  const PublicationNote& note() const { return note_; }

  // The entries to add, so that it carries every part of `tables` that is safe to publish.
  std::vector<Entry> missing_entries(std::span<const Relation* const> tables) const;

  // The parts of the table that it can carry with no harm to the application.
  std::vector<const Leaf*> leaves_of(const Relation& table) const;

  // These three return a statement, and do not run it.
  std::string create(std::span<const Entry> entries) const;
  std::string add(std::span<const Entry> entries) const;
  std::string set_usual_options() const;

  // The reasons why it misses changes of `tables`, apart from those that publish() would remove.
  // `uncarried` are those of them that it is not known to carry.
  std::vector<Problem> problems(Connection& connection, std::span<const Relation* const> tables,
                                std::span<const Relation* const> uncarried, Stop stop) const;
  // A warning if it would include a new partition that the application could then not update.
  std::optional<Problem> warning(std::span<const Relation* const> tables) const;

 private:
  std::string options() const;
  std::vector<Entry> entries_of(const Relation& table) const;
  std::optional<Problem> rights_problem(Connection& connection,
                                        std::span<const Relation* const> tables, Stop stop) const;
  std::optional<Problem> options_problem(std::span<const Relation* const> tables) const;
  std::optional<Problem> filter_problem(const Relation& table) const;
  std::optional<Problem> coverage_problem(Connection& connection,
                                          std::span<const Relation* const> tables, Stop stop) const;

  std::string name_;
  bool named_by_user_;
  bool is_extensible_;
  bool is_of_inserts_;
  int server_version_;
  Oid oid_ = 0;
  std::string version_;
  bool owned_ = false;
  bool all_tables_ = false;
  bool has_its_operations_ = true;
  bool via_root_ = false;
  bool omits_stored_columns_ = false;  // Stored generated ones, on a server that could send them.
  std::map<Oid, Member> members_;
  std::map<Oid, Oid> schemas_;
  PublicationNote note_;
};

// Whether its table has a key, needs none or is reloaded.
bool can_be_followed(const Selection& selection);
// The tables that can be followed.
std::vector<TableName> keyed_tables(const SourceNeeds& needs);

std::set<TableName> reloaded_tables(const SourceNeeds& needs);

}  // namespace rowtide::postgres
