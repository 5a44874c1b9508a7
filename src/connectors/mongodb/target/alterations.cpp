#include "connectors/mongodb/target/alterations.h"

#include <fmt/core.h>

#include "connectors/mongodb/target/documents.h"
#include "connectors/mongodb/target/plan.h"
#include "connectors/mongodb/target/reader.h"
#include "connectors/mongodb/target/staging.h"
#include "connectors/mongodb/target/undo_log.h"

namespace rowtide::mongodb {
namespace {

// The updateMany that brings old documents into line with an alteration. Safe to repeat.
struct DocumentUpdate {
  Bson update;  // Missing if the documents need no change.
  // The update applies only where `field` meets `condition`. Both are empty for a pipeline.
  std::string field;
  Bson condition;

  // A pipeline can reach a field of any name, but needs Server::has_free_field_names.
  bool is_pipeline() const { return update.view().type == BsonType::array; }
  Bson filter(BsonView other_conditions) const {
    return DocumentBuilder().add({{field, condition}}).add_fields_of(other_conditions).finish();
  }
};

// Encodes a canonical value as a field of that type holds it. Missing if the type refuses it.
Bson stored_value(const TargetType& type, std::string_view value) {
  std::string bytes;
  const auto stored =
      ValueEncoder(/*dollar_names=*/false).append(bytes, field_type(type), Cell(value));
  return stored ? Bson(*stored, std::move(bytes)) : Bson();
}

Bson call(std::string_view name, const Bson& argument) { return document({{name, argument}}); }

Bson get_field(const std::string& name) { return call("$getField", call("$literal", name)); }

Bson set_field(const Bson& input, const std::string& name, const Bson& value) {
  return call("$setField",
              document({{"field", call("$literal", name)}, {"input", input}, {"value", value}}));
}

Bson value_of_new_field(const Alteration& alteration) {
  return alteration.fill ? stored_value(alteration.type, *alteration.fill) : nullptr;
}

// The aggregation expression for the altered document.
Bson altered_document(const Alteration& alteration) {
  const Bson value = get_field(alteration.column);
  if (alteration.action == Alteration::Action::add) {
    return set_field(
        "$$ROOT", alteration.column,
        call("$ifNull", array({value, call("$literal", value_of_new_field(alteration))})));
  }
  Bson without = set_field("$$ROOT", alteration.column, "$$REMOVE");
  if (alteration.action == Alteration::Action::drop) return without;
  const Bson is_missing = call("$eq", array({call("$type", value), "missing"}));
  return call("$cond",
              array({is_missing, "$$ROOT", set_field(without, alteration.new_name, value)}));
}

DocumentUpdate update_for(const Alteration& alteration) {
  using enum Alteration::Action;
  const std::string& name = alteration.column;
  if (alteration.action == retype || alteration.action == allow_null || alteration.action == rekey)
    return {};
  if (!is_plain_name(name) || !is_plain_name(alteration.new_name)) {
    return {.update = array({call("$replaceWith", altered_document(alteration))})};
  }
  if (alteration.action == add) {
    return {call("$set", document({{name, value_of_new_field(alteration)}})), name,
            call("$exists", false)};
  }
  if (alteration.action == rename) {
    return {call("$rename", document({{name, alteration.new_name}})), name, call("$exists", true)};
  }
  return {call("$unset", document({{name, ""}})), name, call("$exists", true)};
}

class DocumentEditor final : public SchemaEditor {
 public:
  DocumentEditor(Database& database, Fence& fence, bool marks_writes)
      : database_(database), fence_(fence), marks_writes_(marks_writes) {}

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    const DocumentUpdate step = update_for(alteration);
    if (!step.update.view().exists()) return "";
    const Bson scope = scope_of(mapping);
    return fmt::format("{}.getCollection({}).updateMany({}, {})",
                       database_in_shell(database_.name()),
                       to_json(Bson(mapping.table.name).view()),
                       to_json(step.filter(scope.view()).view()), to_json(step.update.view()));
  }

  // Whether JSON with a $ in a name is stored as a document or as text depends on the server's
  // version, which is not known here.
  bool can_fill(const MappedColumn& column, std::string_view value) const override {
    const bool has_dollar_name = column.value_type->kind == Kind::json && value.contains('$');
    return !has_dollar_name && stored_value(column.type, value).view().exists();
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    if (alteration.action == Alteration::Action::rekey && alteration.old_key.empty())
      return give_first_key(mapping, stop);
    const DocumentUpdate step = update_for(alteration);
    if (!step.update.view().exists()) return;
    const Server server = database_.server(stop);
    if (step.is_pipeline() && !server.has_free_field_names) {
      throw Error({.code = "mongodb.bad_field_name",
                   .summary = fmt::format("The field \"{}\" cannot be altered.", alteration.column),
                   .cause = "Before MongoDB 5.0, updates cannot reach a name with a dot or a $.",
                   .fix = "Give the column a plain name with the entity's `columns`."});
    }
    Collection collection(database_, fence_, mapping, marks_writes_);
    const auto statement_for = [&](const Bson& ids) {
      return document({{"q", step.filter(document({{"_id", ids}}).view())},
                       {"u", step.update},
                       {"multi", true}});
    };
    const auto update = [&](const Rows& addresses) {
      collection.write_each(Collection::Verb::update, addresses, statement_for, stop);
    };
    scan_addresses(*make_reader(collection, mapping, server), update, stop);
  }

 private:
  // The copy that follows writes each row under a new `_id`, and only then are the old documents
  // swept. A unique index would not let the two exist side by side.
  void give_first_key(const TableMapping& mapping, Stop stop) {
    const Bson reply = database_.run({{"listIndexes", mapping.table.name}}, stop);
    bool has_unique_index = false;
    reply["cursor"]["firstBatch"].for_each([&](BsonView index) {
      has_unique_index |= index["unique"].integer() != 0 && !index["clustered"].exists();
    });
    Collection collection(database_, fence_, mapping.table.name);
    if (has_unique_index && collection.first_matches({}, 1, 1, stop)["0"].exists()) {
      throw Error({.code = "mongodb.unsuitable_collection",
                   .summary = "A unique index keeps the documents from getting their new ids.",
                   .fix = "Empty the collection.",
                   .retry = Retry::without_row});
    }
    drop_staging(database_, mapping.owner, stop);
    remove_undo_log(database_, fence_, mapping.owner, stop);
  }

  Database& database_;
  Fence& fence_;
  const bool marks_writes_;
};

}  // namespace

std::unique_ptr<SchemaEditor> make_schema_editor(Database& database, Fence& fence,
                                                 bool marks_writes) {
  return std::make_unique<DocumentEditor>(database, fence, marks_writes);
}

}  // namespace rowtide::mongodb
