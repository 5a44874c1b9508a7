#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/pattern.h"
#include "compat/debezium/syntax.h"
#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

Element entry_for(const std::string& table, const Property& from) {
  Element entry{.line = from.number};
  element_at(entry, "table", from.number) = {Element::Shape::scalar, escaped(table), from.number,
                                             "table"};
  return entry;
}

void set_items(Element& entry, std::string_view key, const std::vector<std::string>& items,
               const Property& from) {
  for (const std::string& item : items) {
    Element& list = element_at(entry, key, from.number);
    list.shape = Element::Shape::list;
    list.children.push_back({Element::Shape::scalar, escaped(item), from.number});
  }
}

// Each item of `message.key.columns` is TABLE:COLUMN,COLUMN.
void translate_keys(Translator& translator, const TableFilter& filter) {
  static const Pattern plain_name(R"(([\w-]+)\\?\.([\w-]+)\s*:([\w\s,-]+))");
  const Property keys = translator.take("message.key.columns");
  for (const std::string& item : items_of(keys.value, ';')) {
    const std::vector<std::string> parts =
        items_of(plain_name.replaced(item, "$1:$2:$3").value_or(""), ':');
    if (parts.size() != 3) {
      translator.refuse_value(keys, "Write schema.table:column,column, with plain names.");
    } else if (const TableName table{parts[0], parts[1]}; filter.admits(table)) {
      Element entry = entry_for(to_string(table), keys);
      set_items(entry, "key", items_of(parts[2]), keys);
      translator.add("entities", std::move(entry));
    }
  }
}

void translate_table_lists(Translator& translator) {
  Element entry = entry_for("*.*", {});
  const auto take_lists = [&](std::string_view kind) {
    const Property include = translator.take(fmt::format("{}.include.list", kind));
    const Property exclude = translator.take(fmt::format("{}.exclude.list", kind));
    if (include && exclude) {
      translator.refuse(exclude, "config.duplicate_key",
                        fmt::format("`{}` cannot go with `{}`.", exclude.name, include.name),
                        "Keep one of them.");
    }
    const std::array lists{translator.patterns(include), translator.patterns(exclude)};
    set_items(entry, fmt::format("include.{}s", kind), lists[0], include);
    set_items(entry, fmt::format("exclude.{}s", kind), lists[1], exclude);
    return NameFilter{PatternList(lists[0]), PatternList(lists[1])};
  };
  const TableFilter filter{.schemas = take_lists("schema"), .tables = take_lists("table")};
  translator.add("entities", std::move(entry));
  translate_keys(translator, filter);
}

void translate_postgres_log(Translator& translator) {
  const Property plugin = translator.take("plugin.name");
  if (translator.choice(plugin, {"decoderbufs", "pgoutput"}) != "pgoutput") {
    translator.warn(plugin, "Rowtide reads the log with pgoutput, whatever `plugin.name` says.",
                    "A slot of another plugin cannot be taken over.");
  }
  translator.set(source_key("slot"), "debezium");
  translator.pass(translator.take("slot.name"), source_key("slot"));
  translator.set(source_key("publication"), "dbz_publication");
  translator.pass(translator.take("publication.name"), source_key("publication"));
  const Property mode = translator.take("publication.autocreate.mode");
  const std::string making =
      translator.choice(mode, {"all_tables", "filtered", "disabled", "no_tables"});
  if (making == "all_tables" || making == "filtered") {
    translator.set(source_key("extend_publication"), "true", mode);
  }
  const Property via_root = translator.take("publish.via.partition.root");
  if (!translator.flag(via_root, false)) translator.set(source_key("list_partitions"), "true");
}

// Returns whether the pipeline goes on from where the connector stopped.
bool translate_stored_offset(Translator& translator, System system) {
  const std::string& text = translator.worker().offsets;
  if (text.empty()) return false;
  try {
    const StoredOffset offset = parse_stored_offset(text, translator.take("name").value,
                                                    translator.take("topic.prefix").value);
    const bool is_postgres = system == System::postgres;
    const std::string& position = is_postgres ? offset.lsn : offset.offsets;
    if (position.empty()) {
      refuse_config("config.bad_offsets",
                    fmt::format("The stored offset has no `{}`.", is_postgres ? "lsn" : "offsets"),
                    "Check that it is this connector's.");
    }
    translator.set(source_key(is_postgres ? "start_lsn" : "offsets"), escaped(position));
  } catch (const Error& error) {
    translator.problems().push_back({"", error.problem()});
  }
  return true;
}

void translate_start(Translator& translator, System system) {
  const Property property = translator.take("snapshot.mode");
  const std::string mode = translator.choice(
      property, {"initial", "initial_only", "when_needed", "no_data", "never", "schema_only"});
  const bool copies = mode.starts_with("initial") || mode == "when_needed";
  const bool takes_over = translate_stored_offset(translator, system);
  if (mode == "initial_only") {
    translator.set("follow", "false", property);
    if (takes_over) {
      translator.refuse(property, "config.bad_offsets",
                        "The connector has taken its one snapshot, and has nothing left to do.",
                        "Leave out the stored offsets to take another.");
    }
  }
  if (takes_over || !copies) translator.set("defaults.start", "now", property);
  if (mode != "when_needed") translator.set(source_key("on_stale_offset"), "stop", property);
  translator.pass_milliseconds(translator.take("snapshot.delay.ms"), "defaults.copy.delay");

  if (system != System::singlestore) return;
  const Property offsets = translator.take("offsets");
  if (offsets && copies) {
    translator.warn(offsets, "`offsets` counts only with snapshot.mode=no_data.");
  } else if (!takes_over) {
    translator.pass(offsets, source_key("offsets"));
  }
}

void translate_failures(Translator& translator) {
  const Property retries = translator.take("errors.max.retries");
  if (translator.number(retries, -1) >= 0) translator.pass(retries, "retry.limit");
  translator.set("retry.wait", "10s");
  translator.pass_milliseconds(translator.take("retriable.restart.connector.wait.ms"),
                               "retry.wait");

  const Property handling = translator.take("event.processing.failure.handling.mode");
  const Property tolerance = translator.take("errors.tolerance");
  const bool goes_on = translator.choice(handling, {"fail", "warn", "ignore", "skip"}) != "fail";
  if (translator.choice(tolerance, {"none", "all"}) == "all" || goes_on) {
    translator.set("defaults.on_bad_row", "quarantine", handling);
  }
  // Debezium never sends a table again unasked, so a full journal must not cause a resync.
  translator.set("journal.on_full", "wait");
}

void translate_labels(Translator& translator) {
  const Property tags = translator.take("custom.metric.tags");
  for (std::string tag : items_of(tags.value)) {
    const auto name_end = std::ranges::find(tag, '=');
    std::replace(tag.begin(), name_end, '.', '_');
    std::replace(tag.begin(), name_end, '-', '_');
    translator.add("labels", escaped(tag), tags);
  }
}

}  // namespace

void translate_capture(Translator& translator, System system) {
  if (system == System::postgres) {
    translate_postgres_log(translator);
  } else {
    const Property internal_id = translator.take("populate.internal.id");
    translator.pass(internal_id, source_key("internal_id"));
    translator.pass(internal_id, kafka_key("columns.internal_id"));
    translator.set(source_key("detect_truncate"), "false");
  }
  translate_start(translator, system);
  translate_failures(translator);
  translate_labels(translator);

  // `poll.interval.ms` is an upper bound. Rowtide's own waits are shorter than its default, so only
  // a small value changes them.
  const Property poll = translator.take("poll.interval.ms");
  const std::int64_t longest_wait = translator.number(poll, 1).value_or(500);
  if (longest_wait < PipelineConfig::Journal{}.gather.count()) {
    translator.pass_milliseconds(poll, "journal.gather");
  }
  if (system == System::singlestore && longest_wait < 500) {
    translator.set(source_key("poll_interval"),
                   fmt::format("{}ms", std::max<std::int64_t>(longest_wait, 10)), poll);
  }

  const Property table = system == System::singlestore ? translator.require("database.table")
                                                       : translator.take("database.table");
  if (system == System::singlestore || table) {
    translator.add("entities", entry_for(to_string(TableName{.name = table.value}), table));
  } else {
    translate_table_lists(translator);
  }
}

}  // namespace rowtide::translation
