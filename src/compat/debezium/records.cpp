#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/pattern.h"
#include "compat/debezium/defaults.h"
#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

void translate_prefix(Translator& translator) {
  static const Pattern valid(R"([\w.-]+)");
  const Property prefix = translator.require("topic.prefix");
  if (prefix && !valid.matches(prefix.value)) {
    translator.refuse_value(prefix, "Use only letters, digits, `-`, `.` and `_`.");
  }
  translator.pass(prefix, kafka_key("topic_prefix"));
}

void translate_json_converter(Translator& translator, const std::string& side) {
  constexpr auto json = "org.apache.kafka.connect.json.JsonConverter";
  const Property converter = translator.take(side + ".converter");
  const auto take = [&](std::string_view option) {
    return translator.take(fmt::format("{}.{}", converter.name, option));
  };
  if (converter && converter.value != json && converter.value != "JsonConverter") {
    translator.refuse_class(converter, json);
    translator.take_all(converter.name + '.');
    return;
  }
  const Property schemas = take("schemas.enable");
  translator.pass(schemas, kafka_key(side + ".schemas"));
  translator.pass(take("decimal.format"), kafka_key(side + ".decimal_format"));
  take("schemas.cache.size");
  if (!converter) {
    translator.warn(schemas,
                    fmt::format("`{}` takes effect, though Kafka Connect passes over it "
                                "unless `{}` is set too.",
                                schemas.name, converter.name),
                    "Check that it is what the worker's own setting was.");
  }
  const Property replace = take("replace.null.with.default");
  if (translator.flag(replace, false)) {
    translator.warn(replace, fmt::format("NULL stays NULL, whatever `{}` says.", replace.name));
  }
}

void translate_types(Translator& translator, System system) {
  // `published` is how SingleStore's manual spells `actual`.
  const auto pass_mode = [&](const char* name, std::string_view setting,
                             std::string_view published = {}, std::string_view actual = {}) {
    Property mode = translator.take(name);
    if (absl::AsciiStrToLower(mode.value) == published) mode.written = actual;
    translator.pass(mode, kafka_key(setting));
  };
  pass_mode("decimal.handling.mode", "types.decimal");
  pass_mode("binary.handling.mode", "types.binary");
  pass_mode("time.precision.mode", "types.time", "advanced", "adaptive");
  pass_mode("geography.handling.mode", "types.geography", "precise", "geometry");
  pass_mode("vector.handling.mode", "types.vector");
  if (system != System::postgres) return;

  pass_mode("interval.handling.mode", "types.interval");
  pass_mode("hstore.handling.mode", "types.hstore");
  const Property unknown = translator.take("include.unknown.datatypes");
  if (translator.flag(unknown, false)) translator.set(kafka_key("types.unknown"), "bytes", unknown);
  const Property placeholder = translator.take("unavailable.value.placeholder");
  if (placeholder.value.starts_with("hex:")) translator.refuse_value(placeholder, "Write text.");
  translator.pass(placeholder, kafka_key("unavailable_value"));
  translator.pass(translator.take("extended.headers.enabled"), kafka_key("context_headers"));
}

// The properties that truncate, mask and hash columns have their arguments in their names.
void translate_masks(Translator& translator) {
  const auto each = [&](std::string_view prefix, const char* form, const char* example,
                        std::string_view setting, const auto& argument) {
    const Pattern pattern(form, Pattern::Case::exact);
    for (const Property& rule : translator.take_all(prefix)) {
      if (!pattern.matches(rule.name)) {
        translator.refuse(rule, "config.unknown_key",
                          fmt::format("Unknown property {}.", shown(without_salt(rule.name))),
                          fmt::format("Write it like this: {}", example));
        continue;
      }
      const std::string text = argument(
          [&](const char* group) { return pattern.replaced(rule.name, group).value_or(""); });
      for (const std::string& columns : translator.patterns(rule)) {
        translator.add(kafka_key(setting), escaped(columns) + " => " + text, rule);
      }
    }
  };
  const auto length = [](const auto& group) { return group("$1"); };
  each("column.truncate.", R"(column\.truncate\.to\.(\d{1,9})\.chars)",
       "column.truncate.to.20.chars", "columns.truncate", length);
  each("column.mask.with.", R"(column\.mask\.with\.(\d{1,9})\.chars)", "column.mask.with.8.chars",
       "columns.mask", length);
  each("column.mask.hash.", R"(column\.mask\.hash\.(v2\.)?([\w/-]+)\.with\.salt\.(.+))",
       "column.mask.hash.v2.SHA-256.with.salt.SALT", "columns.hash", [&](const auto& group) {
         return fmt::format("{} {} {}", group("$1").empty() ? "v1" : "v2", group("$2"),
                            translator.secret(group("$3"), "SALT"));
       });
}

void translate_columns(Translator& translator) {
  const Property include = translator.take("column.include.list");
  const Property exclude = translator.take("column.exclude.list");
  if (include && exclude) {
    translator.refuse(exclude, "config.duplicate_key",
                      "`column.exclude.list` cannot go with `column.include.list`.",
                      "Keep one of them.");
  }
  translator.pass_patterns(include, kafka_key("columns.include"));
  translator.pass_patterns(exclude, kafka_key("columns.exclude"));
  translate_masks(translator);
  translator.pass_patterns(translator.take("column.propagate.source.type"),
                           kafka_key("columns.describe"));
  translator.pass_patterns(translator.take("datatype.propagate.source.type"),
                           kafka_key("columns.describe_types"));
}

void translate_events(Translator& translator) {
  translator.pass(translator.take("tombstones.on.delete"), kafka_key("tombstones"));
  const Property skipped = translator.take("skipped.operations");
  for (const std::string& item : items_of(skipped.value)) {
    const Property operation{skipped.name, item};
    translator.add(kafka_key("skip"), translator.choice(operation, {"c", "u", "d", "t", "none"}),
                   skipped);
  }
  // The connector never sends a table again because its definition has changed.
  translator.set(kafka_key("unlogged_changes"), "warn");
}

void translate_signals(Translator& translator) {
  translator.pass_milliseconds(translator.take("heartbeat.interval.ms"),
                               kafka_key("heartbeat.interval"));
  for (const char* name : {"heartbeat.topics.prefix", "topic.heartbeat.prefix"}) {
    translator.pass(translator.take(name), kafka_key("heartbeat.topic_prefix"));
  }
  translator.pass(translator.take("topic.heartbeat.name"), kafka_key("heartbeat.topic"));
  translator.pass(translator.take("heartbeat.action.query"), kafka_key("heartbeat.query"));

  const Property channels = translator.take("notification.enabled.channels");
  const Property topic = translator.take("notification.sink.topic.name");
  for (const std::string& item : items_of(channels.value)) {
    const std::string channel = translator.choice({channels.name, item}, {"log", "sink", "jmx"});
    if (channel == "sink") {
      translator.pass(translator.require(topic.name), kafka_key("notifications.topic"));
    } else {
      translator.set(kafka_key("notifications.log"), "true", channels);
    }
    if (channel == "jmx") {
      translator.warn(channels, "Rowtide has no JMX, so those notifications go to its log.");
    }
  }
}

}  // namespace

void translate_records(Translator& translator, System system) {
  translate_prefix(translator);
  translate_json_converter(translator, "key");
  translate_json_converter(translator, "value");
  translate_types(translator, system);
  translate_columns(translator);
  translate_events(translator);
  translate_signals(translator);
  add_debezium_defaults(translator.result().document, translator.worker().kafka,
                        translator.take("producer.override.security.protocol").value);
}

}  // namespace rowtide::translation
