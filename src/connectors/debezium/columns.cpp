#include "connectors/debezium/columns.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/debezium/masks.h"

namespace rowtide::debezium {
namespace {

bool is_internal_id(const MappedColumn& column) {
  return column.source && column.source->type.native == "internal id";
}

bool is_text(const Type& type) { return type.kind == Kind::text && !type.array; }

SourceType source_type_of(const MappedColumn& mapped, const Modes& modes) {
  // A mask, a constant or a `type` makes values that are no source's own.
  const Type& type = mapped.type.holds;
  if (mapped.source && mapped.source->type == type) {
    if (type.system == "postgres") return postgres_type(*mapped.source, modes);
    if (type.system == "singlestore") return singlestore_type(*mapped.source, modes);
  }
  return {kind_codec(type, modes), absl::AsciiStrToUpper(to_string(type)), type.length, type.scale};
}

Codec text_as_bytes(const Modes& modes) {
  Codec codec = binary_codec(modes);
  codec.zero.clear();
  codec.write = [mode = modes.binary](std::string& out, std::string_view value) {
    write_binary(out, value, mode);
  };
  return codec;
}

// Empty if it has no form.
std::string json_of(const Codec& codec, const std::string& value) {
  try {
    std::string json;
    codec.write(json, value);
    return json;
  } catch (const Unfit&) {
    return {};
  }
}

Problem unknown_type(const std::string& label, const Type& type) {
  return {.code = "kafka.unknown_type",
          .summary = fmt::format("{} is left out, because Debezium's format has no type for {}.",
                                 label, to_string(type)),
          .fix = "Set `types.unknown: bytes`, or give the column `type: text`."};
}

Problem unmasked(const std::string& label, std::string_view why) {
  return {.code = "kafka.unmasked",
          .summary = fmt::format("A mask matches {}, but {}.", label, why),
          .fix = "To hide it, give the column a `mask` or `skip` in its entity."};
}

}  // namespace

Columns::Columns(const Settings& settings)
    : key_modes_(read_modes(settings, "key")),
      value_modes_(read_modes(settings, "value")),
      included_(settings.list("columns.include")),
      excluded_(settings.list("columns.exclude")),
      described_(settings.list("columns.describe")),
      described_types_(settings.list("columns.describe_types")),
      truncations_(settings, "columns.truncate"),
      masks_(settings, "columns.mask"),
      hashes_(settings, "columns.hash"),
      casts_(settings, "columns.cast"),
      zero_dates_(settings, "columns.zero_dates"),
      shows_internal_id_(settings.flag("columns.internal_id")),
      reselects_{settings.flag("reselect.unavailable"), settings.flag("reselect.nulls")},
      reselected_(settings.list("reselect.include")),
      not_reselected_(settings.list("reselect.exclude")) {
  truncations_.require(R"(\d{1,9})", "a number");
  masks_.require(R"(\d{1,5})", "a number below 100,000");
  hashes_.require(R"((?s)v[12] \S+ .+)", "v1 or v2, an algorithm and a salt");
  casts_.require("boolean-if-tinyint1?|int16|float|double|string", "a form from the manual");
  zero_dates_.require(R"((date|datetime|timestamp) (null|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?))",
                      "date, datetime or timestamp, and then null or 1970-01-01 00:00:00");
  for (const Rules::Rule& rule : hashes_.all()) {
    Field trial;
    mask_with_hash(trial, rule.argument, 0);
  }
}

TableFields Columns::fields_of(const TableMapping& mapping) const {
  TableFields fields;
  const std::string check = "its columns have a form in Debezium's records";
  for (const std::size_t column : mapping.key) {
    const MappedColumn& mapped = mapping.columns[column];
    fields.key_is_internal_id |= is_internal_id(mapped);
    if (auto part = draft(mapping, column, key_modes_)) {
      fields.key.push_back(std::move(part->field));
    } else {
      fields.checks.push_back(
          Check::failed(check, unknown_type("The key's " + mapped.name, mapped.type.holds)));
    }
  }
  for (std::size_t column = 0; column < mapping.columns.size(); ++column) {
    const MappedColumn& mapped = mapping.columns[column];
    const TableName& table = mapping.source_table;
    const std::string label = fmt::format("{}.{}.{}", table.schema, table.name, mapped.name);
    const bool is_key = std::ranges::count(mapping.key, column) > 0;
    if (is_internal_id(mapped)
            ? is_key && !shows_internal_id_
            : excluded_.matches(label) || !(included_.empty() || included_.matches(label))) {
      continue;
    }
    std::optional<Draft> part = draft(mapping, column, value_modes_);
    if (!part) {
      fields.checks.push_back(Check::warning(check, unknown_type(label, mapped.type.holds)));
      continue;
    }
    if (is_internal_id(mapped)) {
      fields.row_has_internal_id = true;
    } else {
      if (hide(*part) && (is_key || !is_text(part->type))) {
        fields.checks.push_back(Check::warning(
            check, unmasked(label, is_key ? "keys are never masked" : "only text is masked")));
      }
      describe(*part, table);
      part->field.refill = refill_for(*part);
    }
    fields.row.push_back(std::move(part->field));
  }
  return fields;
}

bool Columns::may_conceal() const {
  return !included_.empty() || !excluded_.empty() || !truncations_.all().empty() ||
         !masks_.all().empty() || !hashes_.all().empty();
}

std::optional<Concealment> Columns::concealment_of(const NamedColumn& named) const {
  const Column& column = named.column;
  const MappedColumn mapped{named.field, column.type, {.holds = column.type}, true, column};
  const TableName& table = named.table;
  const std::string label = fmt::format("{}.{}.{}", table.schema, table.name, named.field);
  if (is_internal_id(mapped)) return std::nullopt;
  if (excluded_.matches(label) || !(included_.empty() || included_.matches(label))) {
    return Concealment{};
  }
  std::optional<Draft> part = draft({.source_table = table, .columns = {mapped}}, 0, value_modes_);
  if (!part || !is_text(part->type)) return std::nullopt;
  const auto asterisks = masks_.argument_for(part->label);
  const auto hash = hashes_.argument_for(part->label);
  const auto length = truncations_.argument_for(part->label);
  if (asterisks) {
    return Concealment{"asterisks " + *asterisks,
                       [text = std::string(std::stoul(*asterisks), '*')](
                           std::string_view, std::string&) { return std::string_view(text); }};
  }
  if (!hash && !length) return std::nullopt;
  part->field.codec.write = [](std::string& out, std::string_view value) { out = value; };
  hide(*part);
  return Concealment{
      fmt::format("length {} of {} hash {}", length.value_or(""), column.type.length.value_or(-1),
                  hash.value_or("")),
      [write = part->field.codec.write](std::string_view value, std::string& buffer) {
        write(buffer, value);
        return std::string_view(buffer);
      }};
}

std::optional<Columns::Draft> Columns::draft(const TableMapping& mapping, std::size_t column,
                                             const Modes& modes) const {
  const MappedColumn& mapped = mapping.columns[column];
  const TableName& table = mapping.source_table;
  Draft made{.label = fmt::format("{}.{}.{}", table.schema, table.name,
                                  mapped.source ? mapped.source->name : mapped.name),
             .type = mapped.type.holds,
             .source = source_type_of(mapped, modes)};
  if (!made.source.codec && !modes.unknown_as_bytes) return std::nullopt;
  made.field = {column, made.source.codec.value_or(text_as_bytes(modes))};
  cast(made, modes);

  Schema& schema = made.field.codec.schema;
  schema.field = mapped.name;
  schema.optional |= mapped.nullable || (mapped.source && mapped.source->nullable);
  // Connect cannot have a struct as a default.
  if (made.source.default_value && schema.type != "struct") {
    schema.default_json = json_of(made.field.codec, *made.source.default_value);
  }
  if (made.type.system == "singlestore") replace_zero_dates(made);
  return made;
}

void Columns::cast(Draft& draft, const Modes& modes) const {
  Codec& codec = draft.field.codec;
  const bool is_tinyint = draft.source.name.starts_with("TINYINT");
  for (const auto& [pattern, form] : casts_.all()) {
    if (!pattern.matches(draft.label)) continue;
    if (form.starts_with("boolean")) {
      if (!is_tinyint || (form.ends_with('1') && draft.source.length != 1)) continue;
      codec = boolean_codec();
    } else if (form == "int16") {
      codec = integer_codec({"int16"});
      codec.write = [write = codec.write](std::string& out, std::string_view value) {
        write(out, value == "t" ? "1" : value == "f" ? "0" : value);
      };
    } else {
      codec = form == "string"  ? string_codec(modes)
              : form == "float" ? float_codec()
                                : double_codec();
    }
    return;
  }
}

// The source gives a zero date as -infinity.
void Columns::replace_zero_dates(Draft& draft) const {
  if (draft.type.kind != Kind::date && draft.type.kind != Kind::timestamp) return;
  Codec& codec = draft.field.codec;
  if (draft.source.default_value == "-infinity") {
    codec.schema.default_json = codec.schema.optional ? "" : json_of(codec, codec.zero);
  }
  std::string json = codec.schema.optional ? "null" : codec.schema.default_json;
  if (json.empty()) json = json_of(codec, codec.zero);
  const std::string type = absl::AsciiStrToLower(draft.source.name) + ' ';
  for (const auto& [pattern, argument] : zero_dates_.all()) {
    if (!argument.starts_with(type) || !pattern.matches(draft.label)) continue;
    json = json_of(codec, argument.substr(type.size()));
    if (json.empty()) json = "null";
    codec.schema.optional |= json == "null";
    break;
  }
  codec.write = [json, write = codec.write](std::string& out, std::string_view value) {
    if (value == "-infinity") {
      out += json;
    } else {
      write(out, value);
    }
  };
}

// Debezium applies only the first rule that matches, so that any other switches a mask off.
bool Columns::hide(Draft& draft) const {
  Field& field = draft.field;
  const Kind kind = draft.type.kind;
  if (!masks_.argument_for(draft.label)) field.write_masked = field.codec.write;
  if (const auto argument = truncations_.argument_for(draft.label)) {
    const int length = std::stoi(*argument);
    if (!draft.source.length || *draft.source.length > length) {
      field.codec.schema.parameters.emplace_back("truncateLength", *argument);
      if (!draft.type.array && (kind == Kind::text || kind == Kind::json || kind == Kind::bytes)) {
        truncate_to(field, static_cast<std::size_t>(length), kind == Kind::bytes);
      }
    }
  }
  const auto asterisks = masks_.argument_for(draft.label);
  const auto hash = hashes_.argument_for(draft.label);
  if (!asterisks && !hash) return false;
  field.codec.schema.parameters.emplace_back("masked", "true");
  if (!is_text(draft.type)) return true;
  if (asterisks) {
    mask_with_asterisks(field, std::stoul(*asterisks));
  } else {
    mask_with_hash(field, *hash, static_cast<std::size_t>(draft.type.length.value_or(-1)));
  }
  return true;
}

void Columns::describe(Draft& draft, const TableName& table) const {
  const SourceType& source = draft.source;
  const bool is_wanted =
      described_.matches(draft.label) ||
      described_types_.matches(fmt::format("{}.{}.{}", table.schema, table.name, source.name));
  if (!is_wanted || truncations_.argument_for(draft.label) || masks_.argument_for(draft.label)) {
    return;
  }
  Schema& schema = draft.field.codec.schema;
  const auto add = [&](std::string_view name, std::string value) {
    schema.parameters.emplace_back(fmt::format("__debezium.source.column.{}", name),
                                   std::move(value));
  };
  add("type", source.name);
  if (source.length) add("length", std::to_string(*source.length));
  if (source.scale) add("scale", std::to_string(*source.scale));
  add("name", schema.field);
}

EventWriter::Refill Columns::refill_for(const Draft& draft) const {
  const bool is_chosen = (reselected_.empty() || reselected_.matches(draft.label)) &&
                         !not_reselected_.matches(draft.label);
  // A type with no placeholder would show as NULL.
  return {.unchanged = (is_chosen && reselects_.unchanged) || draft.field.codec.unavailable.empty(),
          .null = is_chosen && reselects_.null};
}

}  // namespace rowtide::debezium
