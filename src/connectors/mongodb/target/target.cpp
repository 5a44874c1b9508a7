#include "connectors/mongodb/target/target.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/alterations.h"
#include "connectors/mongodb/target/plan.h"
#include "connectors/mongodb/target/reader.h"
#include "connectors/mongodb/target/session.h"
#include "connectors/mongodb/target/staging.h"
#include "connectors/mongodb/target/types.h"
#include "connectors/mongodb/target/undo_log.h"
#include "model/canonical.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {
namespace {

class CollectionCatalog final : public TargetCatalog {
 public:
  explicit CollectionCatalog(Database& database) : database_(database) {}

  TableName place(const TableName& source, const TableName& to) const override {
    const std::string& name = to.name.empty() ? source.name : to.name;
    return {.name = to.schema.empty() ? name : to.schema + "." + name};
  }

  std::vector<ListedTable> browse(Stop stop) override {
    // One batch holds 16 MB of names.
    const Bson reply = database_.run({{"listCollections", 1},
                                      {"nameOnly", true},
                                      {"authorizedCollections", true},
                                      {"filter", document({{"type", "collection"}})}},
                                     stop);
    std::vector<ListedTable> tables;
    reply["cursor"]["firstBatch"].for_each([&](BsonView entry) {
      const std::string name(entry["name"].text());
      const bool is_ours = name == checkpoint_table_name || name.starts_with(staging_prefix);
      if (!is_ours && !name.starts_with("system.")) tables.push_back({{.name = name}});
    });
    return tables;
  }

  std::map<TableName, TargetTable> describe(std::span<const TableName> tables, Stop stop) override {
    std::map<TableName, TargetTable> found;
    for (const TableName& table : tables) {
      const Bson listed = database_.collection(table.name, stop);
      if (!listed.view().exists()) continue;
      TargetTable described{.signature =
                                signature_in(listed["options"]["validator"]["$comment"].text())};
      canonical::write_bytes(described.identity, lasting_uuid(listed.view()));
      found.emplace(table, std::move(described));
    }
    return found;
  }

  TargetType propose_type(const Type& source, Stop /*stop*/) override {
    return source == whole_type() ? TargetType{source.native, source} : proposed_type(source);
  }

  TargetType resolve_type(const std::string& name, const Type& source, Stop /*stop*/) override {
    return named_type(name, source);
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    return plan_collection(database_, mapping, stop);
  }

  void create(const TableMapping& mapping, Stop stop) override {
    if (describe_one(*this, mapping.table, stop)) return;
    // A collection has no comment of its own, and a validator that is only a comment passes all.
    const Bson validator = mapping.signature.empty()
                               ? Bson()
                               : document({{"$comment", signed_comment(mapping.signature)}});
    try {
      database_.run({{"create", mapping.table.name},
                     {"validator", validator},
                     {"writeConcern", write_concern_of(database_.endpoint().settings)}},
                    stop);
    } catch (const Refusal& refusal) {
      if (refusal.code() != namespace_exists) throw;
    }
  }

 private:
  Database& database_;
};

class MongoTarget final : public Target, public TableTarget {
 public:
  explicit MongoTarget(const TargetOptions& options)
      : database_(options.endpoint),
        marks_writes_(options.marks_writes),
        traits_{.takes_whole_documents =
                    options.source != nullptr && options.source->name == system_name,
                .reloads_tables = true} {}

  TargetTraits traits() const override { return traits_; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_database(database_, fence_, marks_writes_, stop);
  }

  DatabaseIdentity identify(Stop stop) override { return database_.identify(stop); }
  TargetCatalog& catalog() override { return catalog_; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *editor_; }

  void fence(const TableMapping& mapping, Stop stop) override {
    if (marks_writes_ && fence_.can_see_writes(stop)) {
      end_marked_transactions(database_, mapping.owner, stop);
    }
    fence_.wait(mapping, stop);
  }

  std::unique_ptr<TableSession> open_session(const SessionOptions& options) override {
    return make_session(database_, fence_, options.is_marked);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(Collection(database_, fence_, mapping, /*is_marked=*/false), mapping,
                       database_.server(stop));
  }

  std::unique_ptr<TargetCheckpoint> open_checkpoint(TableWriter& writer) override {
    return make_checkpoint(writer);
  }

  std::vector<std::string> release(const std::string& owner, Stop stop) override {
    std::vector<std::string> removed;
    if (drop_staging(database_, owner, stop))
      removed.push_back("collection " + staging_name(owner));
    if (remove_undo_log(database_, fence_, owner, stop))
      removed.push_back("checkpoint in " + std::string(checkpoint_table_name));
    return removed;
  }

  std::vector<std::string> leftovers(const std::string& owner) const override {
    return {fmt::format(R"(collection {0}, if a copy was cut short. Run: db["{0}"].drop())",
                        staging_name(owner))};
  }

 private:
  Database database_;
  const bool marks_writes_;
  const TargetTraits traits_;
  Fence fence_{database_};
  CollectionCatalog catalog_{database_};
  const std::unique_ptr<SchemaEditor> editor_ =
      make_schema_editor(database_, fence_, marks_writes_);
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  return std::make_unique<MongoTarget>(options);
}

}  // namespace rowtide::mongodb
