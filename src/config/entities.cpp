#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>

#include "config/reading.h"
#include "config/specs.h"

namespace rowtide {
namespace {

struct ColumnFields {
  const Element* node = nullptr;
  Fields fields;
};

bool is_mask_field(const ConfigField& field) { return field.name.starts_with("mask."); }

std::optional<std::string> text_if_given(const Settings& settings, std::string_view name) {
  return settings.has(name) ? std::optional(settings.text(name)) : std::nullopt;
}

[[noreturn]] void refuse_rule(const Element& column, std::string_view what, std::string fix) {
  refuse_config("config.bad_column_rule", fmt::format("Column {} {}.", shown(column.key), what),
                std::move(fix));
}

std::optional<Mask> read_mask(const Settings& settings, const Element& column) {
  std::vector<Mask> masks;
  if (settings.has("mask.fixed"))
    masks.push_back({Mask::Method::fixed, settings.text("mask.fixed")});
  if (settings.has("mask.hash")) masks.push_back({Mask::Method::hash, settings.text("mask.salt")});
  if (settings.has("mask.truncate")) {
    masks.push_back(
        {Mask::Method::truncate, "", static_cast<int>(settings.integer("mask.truncate"))});
  }
  if (masks.size() > 1) refuse_rule(column, "has several masks", "Keep one of them.");
  if (settings.has("mask.hash") ? settings.text("mask.salt").empty() : settings.has("mask.salt")) {
    refuse_rule(column, "needs both `hash` and a `salt` that is not empty",
                "Write mask: {hash: sha-256, salt: '${SALT}'}");
  }
  return masks.empty() ? std::nullopt : std::optional(masks.front());
}

ColumnRule read_rule(const Settings& settings, const Element& column) {
  ColumnRule rule{.column = column.key,
                  .skip = settings.flag("skip"),
                  .name = text_if_given(settings, "name"),
                  .type = text_if_given(settings, "type"),
                  .constant = text_if_given(settings, "constant"),
                  .mask = read_mask(settings, column),
                  .if_unfit = chosen<IfUnfit>(settings, column_settings(), "if_unfit")};
  if (rule.name == "" || rule.type == "") {
    refuse_rule(column, "has an empty `name` or `type`", "Give it a value, or remove it.");
  }
  if (rule.constant && (rule.name || rule.mask || rule.if_unfit != IfUnfit::refuse)) {
    refuse_rule(column, "is a constant, which takes no `name`, `mask` or `if_unfit`",
                "Remove them. The key under `columns` is the constant's name.");
  }
  return rule;
}

// The rules of every `columns` among `fields`. A later one adds to an earlier one key by key,
// except that a mask is replaced whole.
std::vector<ColumnRule> read_columns(const Fields& fields, FieldReader& reader) {
  std::vector<std::string> known;
  add_names(known, column_settings());

  std::vector<ColumnFields> columns;
  std::map<std::string_view, std::size_t> places;
  for (const auto& [name, node] : fields) {
    if (name != "columns" || node->shape == Element::Shape::null) continue;
    if (!reader.expect(*node, Element::Shape::map, "`columns`", "columns: {note: {skip: true}}")) {
      continue;
    }
    for (const Element& column : node->children) {
      if (!reader.expect(column, Element::Shape::map, "A column's rule", "note: {skip: true}"))
        continue;
      const auto [place, fresh] = places.emplace(column.key, columns.size());
      ColumnFields& merged = fresh ? columns.emplace_back() : columns[place->second];
      const Fields own = reader.fields(column, known);
      if (std::ranges::any_of(own, is_mask_field)) std::erase_if(merged.fields, is_mask_field);
      merged.node = &column;
      merged.fields.insert(merged.fields.end(), own.begin(), own.end());
    }
  }

  std::vector<ColumnRule> rules;
  for (const ColumnFields& column : columns) {
    Settings settings(column_settings());
    if (!reader.apply(column.fields, column_settings(), settings)) continue;
    reader.report().attempt(column.node->line,
                            [&] { rules.push_back(read_rule(settings, *column.node)); });
  }
  // An entity turns off a constant from `defaults` by skipping it.
  std::erase_if(rules, [](const ColumnRule& rule) { return rule.constant && rule.skip; });
  return rules;
}

// Bounds what `defaults` and several targets can multiply a small file into.
constexpr std::size_t most_entities = 20'000;
constexpr std::size_t most_rule_bytes = std::size_t{64} << 20;

using Targets = std::vector<const TargetConfig*>;

bool declares(Specs specs, std::string_view name) {
  return std::ranges::find(specs, name, &SettingSpec::name) != specs.end();
}

std::size_t bytes_in(const Element& node) {
  std::size_t bytes = sizeof(Element) + node.key.size() + node.text.size();
  for (const Element& child : node.children) bytes += bytes_in(child);
  return bytes;
}

EntityConfig entity_from(const Settings& settings) {
  const Specs specs = entity_settings();
  const auto count = [&](std::string_view name) {
    return static_cast<std::size_t>(settings.integer(name));
  };
  return {
      .rules = {.key = settings.list("key"), .where = settings.text("where")},
      .inherits_rules = settings.flag("inherit_rules"),
      .start = chosen<Start>(settings, specs, "start"),
      .existing = chosen<Existing>(settings, specs, "existing"),
      .on_duplicate_key = chosen<OnDuplicateKey>(settings, specs, "on_duplicate_key"),
      .on_bad_row = chosen<OnBadRow>(settings, specs, "on_bad_row"),
      .on_schema_change = chosen<OnSchemaChange>(settings, specs, "on_schema_change"),
      .on_dropped_column = chosen<OnDroppedColumn>(settings, specs, "on_dropped_column"),
      .on_dropped_partition = chosen<OnDroppedPartition>(settings, specs, "on_dropped_partition"),
      .copy = {.method = chosen<WriteMethod>(settings, specs, "copy.method"),
               .readers = count("copy.readers"),
               .writers = count("copy.writers"),
               .batch = {count("copy.batch_rows"), count("copy.batch_bytes")},
               .delay = settings.duration("copy.delay")},
      .changes = {.method = chosen<WriteMethod>(settings, specs, "changes.method"),
                  .batch = {count("changes.batch_rows"), count("changes.batch_bytes")}}};
}

// Expands the entries of `entities` into one entity for each target, with `defaults` applied.
class EntityReader {
 public:
  EntityReader(std::span<const TargetConfig> targets, FieldReader& reader) : reader_(reader) {
    for (const TargetConfig& target : targets) targets_.push_back(&target);
    add_names(known_, entity_settings());
    known_.emplace_back("columns");
    for (const Connector& connector : reader.context().connectors) {
      add_names(known_, connector.table_settings);
    }
  }

  void read_defaults(const Element& node) {
    if (node.shape == Element::Shape::null) return;
    if (!reader_.expect(node, Element::Shape::map, "`defaults`", "defaults: {start: now}")) return;
    defaults_ = reader_.fields(node, known_);
    defaults_bytes_ = bytes_in(node);
    std::erase_if(defaults_, [&](const ConfigField& field) {
      if (field.name != "table" && field.name != "to") return false;
      report().add(field.node->line, "config.misplaced_key",
                   fmt::format("`{}` cannot be in `defaults`.", field.name),
                   "Move it to an entry of `entities`.");
      return true;
    });
    check_table_settings(defaults_, targets_);
  }

  // Returns false if the pipeline has become too large to read on.
  bool read_entry(const Element& entry) {
    const Fields own = entry.shape == Element::Shape::map ? reader_.fields(entry, known_)
                                                          : Fields{{"table", &entry}};
    Fields fields = defaults_;
    fields.insert(fields.end(), own.begin(), own.end());
    Settings settings(entity_settings());
    reader_.apply(fields, entity_settings(), settings);

    EntityConfig entity = entity_from(settings);
    entity.rules.columns = read_columns(fields, reader_);
    entity.rules.to = table_name(fields, settings, "to").value_or(TableName{});
    if (entity.rules.to.schema == any_schema)
      entity.rules.to.schema.clear();  // With `*`, each table keeps its own schema.
    const Targets targets = targets_of(fields, settings);
    check_table_settings(own, targets);
    if (find_field(own, "table") == nullptr) {
      report().add(entry.line, "config.missing_key", "The entry has no `table`.",
                   "Add table: schema.name, and line up its other keys beneath that.");
    }
    const std::optional<TableName> table = table_name(fields, settings, "table");
    if (!table) return true;
    entity.table = *table;
    if (entity.is_wildcard()) {
      check_wildcard(entity, fields);
      entity.filter = {name_filter(fields, settings, "schemas"),
                       name_filter(fields, settings, "tables")};
    } else {
      refuse_filters(own);
    }

    rule_bytes_ += (defaults_bytes_ + bytes_in(entry)) * std::max<std::size_t>(targets.size(), 1);
    if (entities_.size() + targets.size() > most_entities || rule_bytes_ > most_rule_bytes) {
      report().add(
          entry.line, "config.too_large",
          fmt::format("The pipeline has more than {} entities, or {} MB of rules for them.",
                      most_entities, most_rule_bytes >> 20),
          "Split it into several pipelines.");
      return false;
    }
    for (const TargetConfig* target : targets) add(entity, *target, fields, entry.line);
    return true;
  }

  std::vector<EntityConfig> take() { return std::move(entities_); }

 private:
  Report& report() { return reader_.report(); }

  std::optional<TableName> table_name(const Fields& fields, const Settings& settings,
                                      std::string_view key) {
    std::optional<TableName> name;
    if (settings.has(key)) {
      report().attempt(find_field(fields, key)->line,
                       [&] { name = parse_table_name(settings.text(key)); });
    }
    return name;
  }

  NameFilter name_filter(const Fields& fields, const Settings& settings, const std::string& kind) {
    const auto patterns = [&](const std::string& key) {
      PatternList list;
      if (const Element* node = find_field(fields, key)) {
        report().attempt(node->line, [&] { list = PatternList(settings.list(key)); });
      }
      return list;
    };
    return {patterns("include." + kind), patterns("exclude." + kind)};
  }

  void refuse_filters(const Fields& fields) {
    for (const ConfigField& field : fields) {
      if (!field.name.starts_with("include.") && !field.name.starts_with("exclude.")) continue;
      report().add(field.node->line, "config.misplaced_key",
                   fmt::format("`{}` applies only to a wildcard.", field.name),
                   "Write `table: schema.*` or `table: '*.*'`.");
    }
  }

  Targets targets_of(const Fields& fields, const Settings& settings) {
    if (!settings.has("target") || targets_.empty()) return targets_;
    const int line = find_field(fields, "target")->line;
    const std::vector<std::string> wanted = settings.list("target");
    if (wanted.empty()) {
      report().add(line, "config.bad_value", "`target` names no target.",
                   "Name one, or remove `target` to write to all of them.");
    }
    Targets targets;
    for (const std::string& name : wanted) {
      const auto found = std::ranges::find(targets_, name, &TargetConfig::name);
      if (found == targets_.end()) {
        std::vector<std::string> names;
        for (const TargetConfig* target : targets_) names.push_back(target->name);
        report().add(line, "config.unknown_target", fmt::format("Unknown target {}.", shown(name)),
                     suggest(name, names));
      } else if (std::ranges::find(targets, *found) == targets.end()) {
        targets.push_back(*found);
      }
    }
    return targets;
  }

  void check_table_settings(const Fields& fields, const Targets& targets) {
    for (const ConfigField& field : fields) {
      if (field.name == "columns" || declares(entity_settings(), field.name)) continue;
      const auto may_take = [&](const TargetConfig* target) {
        return target->connector == nullptr ||
               declares(target->connector->table_settings, field.name);
      };
      if (targets.empty() || std::ranges::any_of(targets, may_take)) continue;
      const auto owner = std::ranges::find_if(reader_.context().connectors, [&](const auto& other) {
        return declares(other.table_settings, field.name);
      });
      report().add(field.node->line, "config.misplaced_key",
                   fmt::format("`{}` is for {} targets, and applies to none here.", field.name,
                               owner->title),
                   "Remove it, or check `target`.");
    }
  }

  void check_wildcard(const EntityConfig& entity, const Fields& fields) {
    const auto refuse = [&](std::string_view key, std::string_view what, std::string_view other) {
      report().add(find_field(fields, key)->line, "config.wildcard_rule",
                   fmt::format("{} cannot apply to a wildcard.", what),
                   fmt::format("Give that table an entry of its own{}.", other));
    };
    if (!entity.rules.to.name.empty()) {
      refuse("to", "A table's name in `to`", ", or name only the schema, as in `to: archive.*`");
    }
    if (!entity.rules.key.empty()) refuse("key", "`key`", "");
    if (std::ranges::any_of(entity.rules.columns,
                            [](const auto& rule) { return !rule.constant; })) {
      refuse("columns", "A rule in `columns` that is not a constant", "");
    }
  }

  void add(EntityConfig entity, const TargetConfig& target, const Fields& fields, int line) {
    entity.target = target.name;
    const auto [first, fresh] = lines_.emplace(std::pair(entity.table, &target), line);
    if (!fresh) {
      const std::string table =
          entity.is_wildcard() ? "this wildcard" : shown(to_string(entity.table));
      const std::string place = line == 0 ? "" : fmt::format(", on line {}", first->second);
      report().add(line, "config.duplicate_entity",
                   fmt::format("There is already an entry for {} and target {}{}.", table,
                               shown(target.name), place),
                   "Keep one entry for each table and target.");
    }
    if (entity.existing == Existing::empty && !target.allow_emptying) {
      report().add(find_field(fields, "existing")->line, "config.emptying_forbidden",
                   fmt::format("Target {} has `allow_emptying: false`, which forbids "
                               "`existing: empty`.",
                               shown(target.name)),
                   "Use `existing: merge`, or allow emptying on the target.");
    }
    if (target.connector != nullptr) {
      entity.rules.table_settings = Settings(target.connector->table_settings);
      reader_.apply(fields, target.connector->table_settings, entity.rules.table_settings);
    }
    entities_.push_back(std::move(entity));
  }

  FieldReader& reader_;
  Targets targets_;
  std::vector<std::string> known_;
  Fields defaults_;
  std::size_t defaults_bytes_ = 0;
  std::size_t rule_bytes_ = 0;
  std::map<std::pair<TableName, const TargetConfig*>, int> lines_;
  std::vector<EntityConfig> entities_;
};

}  // namespace

std::vector<EntityConfig> read_entities(const Element& list, const Element* defaults,
                                        std::span<const TargetConfig> targets,
                                        FieldReader& reader) {
  EntityReader entities(targets, reader);
  if (defaults != nullptr) entities.read_defaults(*defaults);
  for (const Element& entry : list.children) {
    if (!entities.read_entry(entry) || reader.report().full()) break;
  }
  return entities.take();
}

}  // namespace rowtide
