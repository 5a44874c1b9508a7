#include "connectors/mongodb/target/alterations.h"

#include "connectors/mongodb/target/documents.h"

namespace rowtide::mongodb {
namespace {

Bson call(std::string_view name, const Bson& argument) { return document({{name, argument}}); }

Bson get_field(const std::string& name) { return call("$getField", call("$literal", name)); }

Bson set_field(const Bson& input, const std::string& name, const Bson& value) {
  return call("$setField",
              document({{"field", call("$literal", name)}, {"input", input}, {"value", value}}));
}

Bson value_of_new_field(const Alteration& alteration) {
  return alteration.fill ? stored_value(alteration.type, *alteration.fill) : nullptr;
}

// What the document becomes.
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

}  // namespace

Bson DocumentUpdate::filter(BsonView others) const {
  return DocumentBuilder().add({{field, condition}}).add_fields_of(others).finish();
}

Bson stored_value(const TargetType& type, std::string_view value) {
  std::string bytes;
  const auto stored =
      ValueEncoder(/*dollar_names=*/false).append(bytes, field_type(type), Cell(value));
  return stored ? Bson(*stored, std::move(bytes)) : Bson();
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

}  // namespace rowtide::mongodb
