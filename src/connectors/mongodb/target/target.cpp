#include "connectors/mongodb/target/target.h"

#include <fmt/core.h>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/database_identity.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/alterations.h"
#include "connectors/mongodb/target/plan.h"
#include "connectors/mongodb/target/reader.h"
#include "connectors/mongodb/target/writer.h"
#include "model/canonical.h"
#include "sdk/signature.h"

namespace rowtide::mongodb {
namespace {

class DocumentTarget final : public Target {
 public:
  explicit DocumentTarget(const Endpoint& endpoint) : database_(endpoint), fence_(database_) {}

  void mark_writes(const std::string& /*pipeline*/) override { marks_writes_ = true; }

  bool takes_documents_of(std::string_view system) const override { return system == system_name; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_database(database_, fence_, marks_writes_, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    return identify_database(database_, *database_.lease(stop), stop);
  }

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
      if (!name.starts_with("system.")) tables.push_back({{.name = name}});
    });
    return tables;
  }

  std::optional<TargetTable> describe(const TableName& table, Stop stop) override {
    const Bson listed = database_.collection(table.name, stop);
    if (!listed.view().exists()) return std::nullopt;
    TargetTable found{.signature = signature_in(listed["options"]["validator"]["$comment"].text())};
    canonical::write_bytes(found.identity, listed["info"]["uuid"].bytes);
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
    if (describe(mapping.table, stop)) return;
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

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    const DocumentUpdate step = update_for(alteration);
    if (!step.update.view().exists()) return "";
    const Bson scope = scope_of(mapping);
    return fmt::format("{}.getCollection({}).updateMany({}, {})",
                       database_in_shell(database_.name()),
                       to_json(Bson(mapping.table.name).view()),
                       to_json(step.filter(scope.view()).view()), to_json(step.update.view()));
  }

  // How JSON is stored depends on the server's version.
  bool can_fill(const MappedColumn& column, std::string_view value) const override {
    const bool has_dollar_name = column.value_type.kind == Kind::json && value.contains('$');
    return !has_dollar_name && stored_value(column.type, value).view().exists();
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    const DocumentUpdate step = update_for(alteration);
    if (!step.update.view().exists()) return;
    const Server server = database_.server(stop);
    if (step.is_pipeline() && !server.has_free_field_names) {
      throw Error({.code = "mongodb.bad_field_name",
                   .summary = fmt::format("The field \"{}\" cannot be altered.", alteration.column),
                   .cause = "Before MongoDB 5.0, updates cannot reach a name with a dot or a $.",
                   .fix = "Give the column a plain name with the entity's `columns`."});
    }
    Collection collection = collection_of(mapping);
    const auto statement_for = [&](const Bson& ids) {
      return document({{"q", step.filter(document({{"_id", ids}}).view())},
                       {"u", step.update},
                       {"multi", true}});
    };
    const auto update = [&](const Rows& addresses) {
      collection.write_each(Collection::Verb::update, addresses, statement_for, stop);
    };
    CollectionReader reader(collection, mapping, server);
    scan_addresses(reader, update, stop);
  }

  void fence(const TableMapping& mapping, Stop stop) override {
    if (marks_writes_ && fence_.can_see_writes(stop)) {
      end_marked_transactions(database_, mapping.owner, stop);
    }
    fence_.wait(mapping.table.name, stop);
  }

  std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) override {
    return std::make_unique<CollectionWriter>(collection_of(mapping), mapping,
                                              database_.server(stop));
  }

  std::unique_ptr<Writer> open_unmarked_writer(const TableMapping& mapping, Stop stop) override {
    return std::make_unique<CollectionWriter>(Collection(database_, fence_, mapping.table.name),
                                              mapping, database_.server(stop));
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return std::make_unique<CollectionReader>(collection_of(mapping), mapping,
                                              database_.server(stop));
  }

 private:
  Collection collection_of(const TableMapping& mapping) {
    Collection collection(database_, fence_, mapping.table.name);
    if (marks_writes_) collection.mark_writes(mapping.owner);
    return collection;
  }

  Database database_;
  Fence fence_;
  bool marks_writes_ = false;
};

}  // namespace

std::unique_ptr<Target> make_target(const Endpoint& endpoint) {
  return std::make_unique<DocumentTarget>(endpoint);
}

}  // namespace rowtide::mongodb
