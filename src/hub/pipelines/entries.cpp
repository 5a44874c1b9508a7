#include "hub/pipelines/entries.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <utility>

#include "config/load.h"
#include "config/specs.h"
#include "hub/pipelines/draft.h"
#include "hub/pipelines/normal_form.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

Element& entity_list(Element& document) {
  Element* list = tree::find(document, "entities");
  return list != nullptr ? *list : tree::put(document, "entities", tree::list());
}

Element long_form(Element entry) {
  if (entry.shape == Element::Shape::map) return entry;
  Element map = tree::map();
  tree::put(map, "table", std::move(entry));
  return map;
}

bool has_group(std::span<const SettingSpec> specs, std::string_view key) {
  return std::ranges::any_of(specs, [&](const SettingSpec& spec) {
    return spec.name.substr(0, spec.name.find('.')) == key;
  });
}

}  // namespace

Entries::Entries(Element& document, const Draft& draft)
    : list_(entity_list(document)), defaults_(tree::find(document, "defaults")), draft_(draft) {}

std::vector<EntityKey> Entries::keys_of(const Element& entry) const {
  TableName table;
  try {
    const std::string typed = entry.children.empty() ? entry.text : tree::text_at(entry, "table");
    table = parse_table_name(absl::StrReplaceAll(typed, {{"$${", "${"}}));
  } catch (const Error&) {
    return {};
  }
  if (table.schema.empty()) table.schema = draft_.systems().source().traits().default_schema;

  std::vector<EntityKey> keys;
  const Element* named = tree::find(entry, "target");
  if (named == nullptr && defaults_ != nullptr) named = tree::find(*defaults_, "target");
  if (named == nullptr) {
    for (const TargetConfig& target : draft_.config().targets) keys.push_back({table, target.name});
    return keys;
  }
  tree::for_each_scalar(*named, [&](const Element& names) {
    for (const absl::string_view name : absl::StrSplit(names.text, ',', absl::SkipWhitespace())) {
      EntityKey key{table, std::string(absl::StripAsciiWhitespace(name))};
      if (std::ranges::count(keys, key) == 0) keys.push_back(std::move(key));
    }
  });
  return keys;
}

// Leaves out the settings that only other kinds of target know.
Element Entries::narrowed(const Element& entry, const std::vector<std::string>& targets) const {
  Element result = long_form(entry);
  std::erase_if(result.children, [&](const Element& setting) {
    const auto knows_it = [&](const TargetConfig& target) {
      return std::ranges::count(targets, target.name) > 0 &&
             has_group(target.connector->table_settings, setting.key);
    };
    return setting.key != "columns" && !has_group(entity_settings(), setting.key) &&
           std::ranges::none_of(draft_.config().targets, knows_it);
  });
  Element names = tree::list();
  for (const std::string& target : targets) names.children.push_back(tree::scalar(target));
  tree::put(result, "target", targets.size() == 1 ? names.children.front() : names);
  return result;
}

void Entries::edit(std::set<EntityKey> keys, const Edit& change) {
  std::vector<Element> result;
  const auto offer = [&](Element entry) {
    if (change(entry)) result.push_back(std::move(entry));
  };
  std::map<EntityKey, const Element*> wildcards;
  for (const Element& entry : list_.children) {
    const std::vector<EntityKey> own = keys_of(entry);
    std::vector<std::string> chosen;
    std::vector<std::string> others;
    for (const EntityKey& key : own) {
      if (key.table.name.empty()) wildcards[key] = &entry;
      (keys.erase(key) > 0 ? chosen : others).push_back(key.target);
    }
    if (chosen.empty()) {
      result.push_back(entry);
    } else if (own.size() == 1) {
      offer(long_form(entry));
    } else {
      if (!others.empty()) result.push_back(narrowed(entry, others));
      for (const std::string& target : chosen) offer(narrowed(entry, {target}));
    }
  }
  for (const EntityKey& key : keys) {
    const std::optional<EntityKey> over = draft_.wildcard_over(key);
    if (key.table.name.empty() || !over || !wildcards.contains(*over)) continue;
    Element entry = narrowed(*wildcards.at(*over), {key.target});
    tree::erase(entry, "include");
    tree::erase(entry, "exclude");
    tree::put(entry, "table", tree::scalar(literal(to_string(key.table))));
    offer(std::move(entry));
  }
  list_.children = std::move(result);
}

std::vector<EntityKey> Entries::put(std::vector<Element> entries) {
  std::set<EntityKey> keys;
  for (Element& entry : entries) {
    normalise_entry(entry);
    for (EntityKey& key : keys_of(entry)) keys.insert(std::move(key));
  }
  edit(keys, [](Element&) { return false; });
  std::ranges::move(entries, std::back_inserter(list_.children));
  return {keys.begin(), keys.end()};
}

void Entries::exclude(const EntityKey& wildcard, const std::vector<TableName>& tables) {
  constexpr auto path = "exclude.tables";
  edit({wildcard}, [&](Element& entry) {
    const Element* known = tree::find(entry, path);
    if (known == nullptr && defaults_ != nullptr) known = tree::find(*defaults_, path);
    Element patterns = known != nullptr ? *known : tree::list();
    for (const TableName& table : tables) {
      if (patterns.shape == Element::Shape::list) {
        patterns.children.push_back(tree::scalar(exclusion_pattern(table)));
      } else {
        patterns.text += ',' + exclusion_pattern(table);
      }
    }
    tree::put(entry, path, std::move(patterns));
    return true;
  });
}

}  // namespace rowtide::supervisor
