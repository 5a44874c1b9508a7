#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/pattern.h"
#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

// A transform, converter or post-processor that a connector lists. Its properties all start with
// one prefix, which holds its alias.
class Plugin {
 public:
  Plugin(Translator& translator, std::string prefix)
      : translator_(translator),
        prefix_(std::move(prefix)),
        type_(translator.require(prefix_ + "type")) {}

  const Property& type() const { return type_; }
  Property take(std::string_view option) const {
    return translator_.take(fmt::format("{}{}", prefix_, option));
  }
  std::vector<Property> take_all(std::string_view start) const {
    return translator_.take_all(fmt::format("{}{}", prefix_, start));
  }
  // Whether its Java class matches the regular expression `name`.
  bool is(const char* name) const {
    return Pattern(name, Pattern::Case::exact).matches(type_.value);
  }

  void refuse(std::string_view supported) const {
    if (type_) translator_.refuse_class(type_, supported);
    take_all("");
  }

 private:
  Translator& translator_;
  std::string prefix_;
  Property type_;
};

// Joins two required properties into the form "PATTERN => REPLACEMENT".
std::string rewriting(Translator& translator, const std::string& pattern_name,
                      const std::string& replacement_name) {
  const Property pattern = translator.require(pattern_name);
  translator.check_pattern(pattern, pattern.value);
  return pattern.written + " => " + translator.require(replacement_name).written;
}

void translate_naming(Translator& translator, System system) {
  static const Pattern built_in(
      R"(io\.debezium\.schema\.(Default|Schema)(Unicode|Regex|)TopicNamingStrategy)",
      Pattern::Case::exact);
  const Property strategy = translator.take("topic.naming.strategy");
  if (strategy && !built_in.matches(strategy.value)) {
    translator.refuse_class(strategy, "the topic naming strategies in io.debezium.schema");
  }
  const auto part = [&](const char* group) { return built_in.replaced(strategy.value, group); };
  // The Default strategies put a table's database in the topic's name, and the Schema strategies
  // its schema. Each system has only one of the two, and the other family leaves that part out.
  if (part("$1") == (system == System::postgres ? "Default" : "Schema")) {
    translator.set(kafka_key("naming.schema"), "false", strategy);
  }
  if (part("$2") == "Unicode") translator.set(kafka_key("naming.escape"), "unicode", strategy);
  translator.pass(translator.take("topic.delimiter"), kafka_key("naming.delimiter"));
  if (part("$2") != "Regex") return;

  translator.set(kafka_key("naming.rename"),
                 rewriting(translator, "topic.regex", "topic.replacement"), strategy);
  const Property field = translator.take("topic.key.field.name");
  const Property field_pattern = translator.take("topic.key.field.regex");
  const Property field_replacement = translator.take("topic.key.field.replacement");
  if (!translator.flag(translator.take("topic.key.enforce.uniqueness"), true)) return;
  translator.set(kafka_key("naming.key_field"),
                 field ? field.written : "__dbz__physicalTableIdentifier", field);
  if (field_pattern) {
    translator.set(kafka_key("naming.key_rename"),
                   rewriting(translator, field_pattern.name, field_replacement.name),
                   field_pattern);
  }
}

// Chooses `flatten.deletes`. The two connectors are built on different Debezium releases, whose
// defaults differ.
std::string flattened_deletes(Translator& translator, const Plugin& plugin, System system) {
  const Property mode = plugin.take("delete.tombstone.handling.mode");
  const Property older_mode = plugin.take("delete.handling.mode");
  const Property older_drop = plugin.take("drop.tombstones");
  if (mode || (!older_mode && !older_drop && system == System::postgres)) {
    return translator.choice(
        mode, {"tombstone", "drop", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone"});
  }
  const std::string deletes = translator.choice(older_mode, {"drop", "rewrite", "none"});
  const bool drops_tombstones = translator.flag(older_drop, true);
  if (deletes == "rewrite") return drops_tombstones ? "rewrite" : "rewrite-with-tombstone";
  if (deletes == "drop") return drops_tombstones ? "drop" : "delete-to-tombstone";
  return "tombstone";
}

void translate_flattening(Translator& translator, const Plugin& plugin, System system) {
  translator.set(kafka_key("flatten.enabled"), "true", plugin.type());
  translator.set(kafka_key("flatten.deletes"), flattened_deletes(translator, plugin, system));
  for (const std::string kind : {"fields", "headers"}) {
    translator.pass(plugin.take("add." + kind), kafka_key("flatten." + kind));
    if (const Property prefix = plugin.take("add." + kind + ".prefix"); prefix.is_given()) {
      translator.set(kafka_key("flatten." + kind + "_prefix"), prefix.written, prefix);
    }
  }
  translator.pass(plugin.take("route.by.field"), kafka_key("flatten.topic_column"));
  plugin.take("replace.null.with.default");
}

void translate_transforms(Translator& translator, System system) {
  const Property list = translator.take("transforms");
  bool has_flattened = false;
  bool has_routed = false;
  for (const std::string& alias : items_of(list.value)) {
    const Plugin plugin(translator, fmt::format("transforms.{}.", alias));
    if (plugin.is(R"((org\.apache\.kafka\.connect\.transforms\.)?RegexRouter)")) {
      const Property pattern = plugin.take("regex");
      translator.add(kafka_key("routes"),
                     rewriting(translator, pattern.name, plugin.take("replacement").name), pattern);
      has_routed = true;
    } else if (plugin.is(R"((io\.debezium\.transforms\.)?ExtractNewRecordState)")) {
      translate_flattening(translator, plugin, system);
      if (std::exchange(has_flattened, true) || (has_routed && plugin.take("route.by.field"))) {
        translator.refuse_value(list, "List ExtractNewRecordState once, and first.");
      }
    } else {
      plugin.refuse("ExtractNewRecordState, RegexRouter");
    }
    for (const Property& option : plugin.take_all("")) {
      translator.refuse(
          option, "config.unsupported",
          fmt::format("Rowtide's form of the transform has no {}.", shown(option.name)),
          "Check its spelling, or remove it.");
    }
  }
  for (const Property& unused : translator.take_all("transforms.")) {
    translator.warn(unused, fmt::format("{} has no effect, as `transforms` does not list it.",
                                        shown(unused.name)));
  }
}

void add_column_rules(Translator& translator, std::string_view setting, const Property& selector,
                      const char* usual_selector, const std::string& argument) {
  const Property columns = selector ? selector : Property{selector.name, usual_selector};
  for (const std::string& pattern : translator.patterns(columns)) {
    translator.add(kafka_key(setting), escaped(fmt::format("{} => {}", pattern, argument)),
                   selector);
  }
}

void translate_zero_dates(Translator& translator, const Plugin& plugin) {
  static const Pattern of_column(R"(.*?\.column\.(.+)\.fallback)");
  const auto add = [&](const Property& selector, const std::string& type, const Property& value) {
    add_column_rules(translator, "columns.zero_dates", selector, ".*",
                     type + ' ' + (value ? absl::AsciiStrToLower(value.value) : "null"));
  };
  const Property given_types = plugin.take("target.types");
  const std::vector<std::string> types = items_of(absl::AsciiStrToLower(given_types.value));
  const std::vector<Property> by_column = plugin.take_all("column.");
  for (const std::string type : {"date", "datetime", "timestamp"}) {
    const Property usual = plugin.take("fallback." + type);
    if (given_types && std::ranges::count(types, type) == 0) continue;
    for (const Property& value : by_column) {
      const auto column = of_column.replaced(value.name, "$1").value_or("");
      add({.value = R"((.*\.)?\Q)" + column}, type, value);
    }
    add(plugin.take("selector"), type, usual);
  }
}

void translate_converter(Translator& translator, const Plugin& plugin) {
  const auto cast = [&](const char* selector, const char* usual_selector, const char* form) {
    add_column_rules(translator, "columns.cast", plugin.take(selector), usual_selector, form);
  };
  if (plugin.is(R"(io\.debezium\.connector\.\w+\.converters\.TinyIntOneToBooleanConverter)")) {
    const bool checks_length = translator.flag(plugin.take("length.checker"), true);
    cast("selector", ".*", checks_length ? "boolean-if-tinyint1" : "boolean-if-tinyint");
  } else if (plugin.is(R"(io\.debezium\.connector\.\w+\.converters\.JdbcSinkDataTypesConverter)")) {
    const bool is_double = translator.flag(plugin.take("treat.real.as.double"), true);
    cast("selector.boolean", "", "int16");
    cast("selector.real", "", is_double ? "double" : "float");
    cast("selector.string", "", "string");
  } else if (plugin.is(R"(io\.debezium\.connector\.\w+\.converters\.ZeroDateFallbackConverter)")) {
    translate_zero_dates(translator, plugin);
  } else if (plugin.is(
                 R"(io\.debezium\.connector\.oracle\.converters\.NumberOneToBooleanConverter)")) {
    plugin.take("selector");
    translator.warn(plugin.type(), "NumberOneToBooleanConverter matches only Oracle's NUMBER(1).");
  } else {
    plugin.refuse(
        "TinyIntOneToBooleanConverter, JdbcSinkDataTypesConverter, ZeroDateFallbackConverter, "
        "NumberOneToBooleanConverter");
  }
}

void translate_post_processor(Translator& translator, const Plugin& plugin) {
  if (!plugin.is(R"(io\.debezium\.processors\.reselect\.ReselectColumnsPostProcessor)")) {
    plugin.refuse("ReselectColumnsPostProcessor");
    return;
  }
  for (const auto& [option, setting] : {std::pair{"reselect.unavailable.values", "unavailable"},
                                        {"reselect.null.values", "nulls"}}) {
    translator.set(kafka_key(fmt::format("reselect.{}", setting)),
                   translator.flag(plugin.take(option), true) ? "true" : "false");
  }
  for (const std::string list : {"include", "exclude"}) {
    // Here a colon comes before the column.
    Property columns = plugin.take("reselect.columns." + list + ".list");
    columns.value = absl::StrReplaceAll(columns.value, {{"(?:", "(?:"}, {":", "\\."}});
    translator.pass_patterns(columns, kafka_key("reselect." + list));
  }
  plugin.take("reselect.use.event.key");  // An entity has one key.
  plugin.take("reselect.error.handling.mode");
}

void require_class(Translator& translator, const std::string& property, std::string_view only) {
  const Property given = translator.take(property);
  if (given && given.value != only) translator.refuse_class(given, only);
}

}  // namespace

void translate_classes(Translator& translator, System system) {
  translate_naming(translator, system);
  translate_transforms(translator, system);
  for (const std::string& alias : items_of(translator.take("converters").value)) {
    translate_converter(translator, {translator, alias + '.'});
  }
  for (const std::string& alias : items_of(translator.take("post.processors").value)) {
    // Later releases put the options under the list's own name.
    const std::string longer = fmt::format("post.processors.{}.", alias);
    translate_post_processor(translator,
                             {translator, translator.take(longer + "type") ? longer : alias + '.'});
  }
  require_class(translator, "sourceinfo.struct.maker",
                system == System::postgres
                    ? "io.debezium.connector.postgresql.PostgresSourceInfoStructMaker"
                    : "com.singlestore.debezium.SingleStoreSourceInfoStructMaker");
  require_class(translator, "header.converter",
                "org.apache.kafka.connect.storage.SimpleHeaderConverter");
  require_class(translator, "transaction.metadata.factory",
                "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory");
  require_class(translator, "database.sslfactory", "org.postgresql.ssl.LibPQFactory");
}

}  // namespace rowtide::translation
