#include "formats/debezium/columns.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rowtide::debezium {
namespace {

constexpr const char* hiding_check = "its masks apply";

// Whether the type is the source's own, and not one that Rowtide made.
bool is_native(const Type& type) { return !type.system.empty(); }

bool is_text(const Type& type) { return type.kind == Kind::text && !type.array; }

Codec text_as_bytes(const Modes& modes) {
  Codec codec = binary_codec(modes);
  codec.zero.clear();
  codec.write = [mode = modes.binary](std::string& out, std::string_view value) {
    write_binary(out, value, mode);
  };
  return codec;
}

// Empty if the codec refuses the value.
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
  return {
      .code = "kafka.unknown_type",
      .summary = fmt::format("{} is left out, because Debezium's format has no type for {}.", label,
                             to_string(type)),
      .fix = "Set `types.unknown: text`, or in a connector file include.unknown.datatypes=true."};
}

Check unmasked(const std::string& label, std::string_view what, std::string_view fix) {
  return Check::failed(hiding_check,
                       {.code = "kafka.unmasked",
                        .summary = fmt::format("A pattern hides {}, but {}.", label, what),
                        .fix = fmt::format("Narrow the pattern. {}", fix)});
}

Check hidden_as_before(const std::string& label, const std::string& former_label) {
  return Check::warning(
      hiding_check,
      {.code = "kafka.inherited_rules",
       .summary =
           fmt::format("{} has the values of {}, and is hidden as that is.", label, former_label),
       .fix = fmt::format("To send it, have the patterns let {} pass.", former_label)});
}

Check masked_as_text(const std::string& label, const Type& type) {
  return Check::warning(
      hiding_check,
      {.code = "kafka.masked_as_text",
       .summary = fmt::format("{} ({}) is sent as a string, since it is masked or truncated.",
                              label, to_string(type)),
       .fix = "Narrow the pattern if it was meant only for text."});
}

// Whether no value's text is longer than this, so that truncating it would change nothing.
bool is_never_longer(const Type& type, std::size_t length) {
  if (type.array) return false;
  const auto at_most = [&](int longest) { return std::cmp_less_equal(longest, length); };
  switch (type.kind) {
    case Kind::text:
    case Kind::bytes:
      return type.length && at_most(*type.length);
    case Kind::boolean:
      return at_most(1);
    case Kind::int16:
      return at_most(6);
    case Kind::int32:
      return at_most(11);
    case Kind::int64:
      return at_most(20);
    case Kind::decimal:
      return type.precision && at_most(*type.precision + 3);
    case Kind::date:
    case Kind::time:
      return at_most(16);
    case Kind::float32:
    case Kind::float64:
    case Kind::timestamp:
    case Kind::timestamptz:
    case Kind::uuid:
      return at_most(36);
    default:
      return false;
  }
}

bool changes_values(const Hidden& hidden, const Type& type) {
  return hidden.is_masked() || (hidden.length && !is_never_longer(type, *hidden.length));
}

}  // namespace

Columns::Columns(const Settings& settings, const SourceFormat* source)
    : source_(source == nullptr ? SourceFormat() : *source),
      key_modes_(read_modes(settings, "key")),
      value_modes_(read_modes(settings, "value")),
      hiding_(settings),
      has_clear_keys_(settings.flag("columns.clear_keys")),
      topic_column_(settings.flag("flatten.enabled") ? settings.text("flatten.topic_column") : ""),
      described_(settings.list("columns.describe")),
      described_types_(settings.list("columns.describe_types")),
      casts_(settings, "columns.cast"),
      zero_dates_(settings, "columns.zero_dates"),
      shows_internal_id_(settings.flag("columns.internal_id")),
      reselects_{settings.flag("reselect.unavailable"), settings.flag("reselect.nulls")},
      reselected_(settings.list("reselect.include")),
      not_reselected_(settings.list("reselect.exclude")) {
  casts_.require("boolean-if-tinyint1?|int16|float|double|string", "a form from the manual");
  zero_dates_.require(R"((date|datetime|timestamp) (null|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?))",
                      "date, datetime or timestamp, and then null or 1970-01-01 00:00:00");
}

bool Columns::is_internal_id(const MappedColumn& column) const {
  return column.source && source_.is_internal_id != nullptr &&
         source_.is_internal_id(*column.source);
}

SourceType Columns::source_type_of(const MappedColumn& mapped, const Modes& modes) const {
  // A mask, a constant or a `type` gives the column a type that is not the source's.
  const Type& type = mapped.type.holds;
  if (mapped.source && mapped.source->type == type && is_native(type) &&
      source_.column_type != nullptr) {
    return source_.column_type(*mapped.source, modes);
  }
  return {kind_codec(type, modes), absl::AsciiStrToUpper(to_string(type)), type.length, type.scale};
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
    const std::string label = label_of(table, mapped.name);
    const bool is_key = std::ranges::count(mapping.key, column) > 0;
    const Hidden hidden = is_internal_id(mapped) ? Hidden{} : hiding_.of(mapping, mapped);
    check_hidden(mapping, column, hidden, fields.checks);
    if (is_internal_id(mapped) ? is_key && !shows_internal_id_ : hidden.is_left_out()) continue;
    std::optional<Draft> part = draft(mapping, column, value_modes_);
    if (!part) {
      fields.checks.push_back(Check::warning(check, unknown_type(label, mapped.type.holds)));
      continue;
    }
    if (is_internal_id(mapped)) {
      fields.row_has_internal_id = true;
    } else {
      if (hide(*part, hidden)) fields.checks.push_back(masked_as_text(label, part->type));
      if (!hidden.length && !hidden.asterisks) describe(*part, table);
      part->field.refill = refill_for(*part);
    }
    fields.row.push_back(std::move(part->field));
  }
  return fields;
}

std::optional<Concealment> Columns::concealment_of(const NamedColumn& named) const {
  const Column& column = named.column;
  MappedColumn mapped{named.field, column.type, {.holds = column.type}, true, column};
  if (is_internal_id(mapped)) return std::nullopt;
  mapped.aliases.assign(named.aliases.begin(), named.aliases.end());
  const TableMapping mapping{.source_table = named.table, .columns = {mapped}};
  Hidden hidden = hiding_.of(mapping, mapped);
  if (hidden.is_left_out()) return Concealment{};
  std::optional<Draft> part = draft(mapping, 0, value_modes_);
  if (!part) return std::nullopt;
  if (!is_text(column.type)) {
    if (!hidden.is_masked()) return std::nullopt;
    if (hidden.length && is_never_longer(column.type, *hidden.length)) hidden.length.reset();
    part->type = {};  // The mask applies to the value's text.
  }
  if (hidden.asterisks) {
    return Concealment{fmt::format("asterisks {}", *hidden.asterisks),
                       [text = std::string(*hidden.asterisks, '*')](
                           std::string_view, std::string&) { return std::string_view(text); }};
  }
  if (!hidden.hash && !hidden.length) return std::nullopt;
  part->field.codec.write = [](std::string& out, std::string_view value) { out = value; };
  hide(*part, hidden);
  return Concealment{
      fmt::format("length {} of {} hash {}", hidden.length ? std::to_string(*hidden.length) : "",
                  part->type.length.value_or(-1), hidden.hash.value_or("")),
      [write = part->field.codec.write](std::string_view value, std::string& buffer) {
        write(buffer, value);
        return std::string_view(buffer);
      }};
}

std::optional<Columns::Draft> Columns::draft(const TableMapping& mapping, std::size_t column,
                                             const Modes& modes) const {
  const MappedColumn& mapped = mapping.columns[column];
  const TableName& table = mapping.source_table;
  Draft made{.label = label_of(table, mapped.source ? mapped.source->name : mapped.name),
             .type = mapped.type.holds,
             .source = source_type_of(mapped, modes)};
  if (!made.source.codec && modes.unknown == Modes::Unknown::omit) return std::nullopt;
  const bool is_bytes = modes.unknown == Modes::Unknown::bytes;
  made.field = {column,
                made.source.codec.value_or(is_bytes ? text_as_bytes(modes) : string_codec(modes))};
  cast(made, modes);

  Schema& schema = made.field.codec.schema;
  schema.field = mapped.name;
  schema.optional |= mapped.nullable || (mapped.source && mapped.source->nullable);
  // Connect cannot have a struct as a default.
  if (made.source.default_value && schema.type != "struct") {
    schema.default_json = json_of(made.field.codec, *made.source.default_value);
  }
  if (source_.has_zero_dates && is_native(made.type)) replace_zero_dates(made);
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

// Fails a hidden column whose values would still show in each record's key or in a topic's name.
void Columns::check_hidden(const TableMapping& mapping, std::size_t column, const Hidden& hidden,
                           std::vector<Check>& checks) const {
  const MappedColumn& mapped = mapping.columns[column];
  const std::string label = label_of(mapping.source_table, mapped.name);
  if (!hidden.former_label.empty()) checks.push_back(hidden_as_before(label, hidden.former_label));
  if (mapped.is_masked || !mapped.source) return;
  const bool is_changed = changes_values(hidden, mapped.type.holds);
  if ((is_changed || hidden.is_excluded) && !has_clear_keys_ &&
      std::ranges::count(mapping.key, column) > 0) {
    checks.push_back(unmasked(
        label, "it is in the key of each record",
        "Or choose another key, with `key` or message.key.columns, or give the column a hash "
        "`mask` in its entity. To send keys as they are, set `columns.clear_keys: true` on the "
        "target, or add ?columns.clear_keys=true to Kafka's URL."));
  }
  if (is_changed && !hidden.is_left_out() && mapped.name == topic_column_) {
    checks.push_back(
        unmasked(label, "its values name topics", "Or choose another `flatten.topic_column`."));
  }
}

// Applies all the rules that match. Debezium applies only the first, so that there a truncation
// can switch a mask off by accident.
bool Columns::hide(Draft& draft, const Hidden& hidden) const {
  Field& field = draft.field;
  const Type& type = draft.type;
  const bool is_string =
      is_text(type) || (type.kind == Kind::json && source_.masks_json_as_text && is_native(type));
  const bool can_cut =
      !type.array && (is_text(type) || type.kind == Kind::json || type.kind == Kind::bytes);
  const bool cuts = hidden.length && !is_never_longer(type, *hidden.length);
  const bool becomes_string = (hidden.is_masked() && !is_string) || (cuts && !can_cut);
  if (becomes_string) {
    Codec text = string_codec(value_modes_);
    text.schema.field = field.codec.schema.field;
    text.schema.optional = field.codec.schema.optional;
    field.codec = std::move(text);
  }
  if (!hidden.asterisks) field.write_masked = field.codec.write;
  auto& parameters = field.codec.schema.parameters;
  const std::optional<int>& declared = draft.source.length;
  if (cuts || (hidden.length && (!declared || std::cmp_greater(*declared, *hidden.length)))) {
    parameters.emplace_back("truncateLength", std::to_string(*hidden.length));
  }
  if (cuts) truncate_to(field, *hidden.length, type.kind == Kind::bytes && !becomes_string);
  if (hidden.is_masked()) parameters.emplace_back("masked", "true");
  if (hidden.asterisks) {
    mask_with_asterisks(field, *hidden.asterisks);
  } else if (hidden.hash) {
    const int longest = becomes_string ? -1 : type.length.value_or(-1);
    mask_with_hash(field, *hidden.hash, static_cast<std::size_t>(longest));
  }
  return becomes_string;
}

void Columns::describe(Draft& draft, const TableName& table) const {
  const SourceType& source = draft.source;
  const bool is_wanted =
      described_.matches(draft.label) ||
      described_types_.matches(fmt::format("{}.{}.{}", table.schema, table.name, source.name));
  if (!is_wanted) return;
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
  // An unchanged value whose type has no placeholder would show as NULL, so it is always read.
  return {.unchanged = (is_chosen && reselects_.unchanged) || draft.field.codec.unavailable.empty(),
          .null = is_chosen && reselects_.null};
}

}  // namespace rowtide::debezium
