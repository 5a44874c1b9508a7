#include "engine/redaction/redaction_plan.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "engine/redaction/concealments.h"
#include "engine/schema/source_change.h"
#include "mapping/hiding.h"
#include "mapping/names.h"

namespace rowtide {
namespace {

// How a reader hides one column. Empty if it needs the values as they are.
using Need = std::optional<Concealment>;

bool is_in_log(const Column& column, const Layout& layout) {
  return !column.generated || std::ranges::count(layout, column.name, &LayoutColumn::name) > 0;
}

// What the reader needs of each column of `version`, by its rules as its lane would apply them.
std::vector<Need> needs_in(const TableSchema& version, const EntryReader& reader,
                           const TableSchema& oldest) {
  const TableSchema& known = reader.saved ? reader.saved->source : oldest;
  const std::vector<SavedSchema::FormerName> former_names =
      SourceChange(known, version)
          .former_names(reader.saved ? reader.saved->former_names
                                     : std::vector<SavedSchema::FormerName>());
  const MappingRules rules = follow_renames(reader.entity.config.rules, version, former_names);
  const std::vector<std::string> names = column_names(version.columns);

  std::vector<ColumnRule> own(names.size());
  bool has_lost_a_rule = false;
  for (const ColumnRule& rule : rules.columns) {
    const auto index = rule.constant ? std::nullopt : match_name(rule.column, names);
    if (index && !is_hiding(own[*index])) own[*index] = rule;
    has_lost_a_rule |= !index && is_hiding(rule);
  }
  std::vector<Need> needs;
  for (std::size_t index = 0; index < names.size(); ++index) {
    // With no saved schema, any column may be the renamed one that a hiding rule was for.
    if (has_lost_a_rule && !reader.saved) own[index].skip = true;
    needs.push_back(
        is_tested(rules.where, names[index])
            ? std::nullopt
            : concealment_of(reader.entity, version.columns[index], own[index], former_names));
  }
  for (const std::string& part : rules.key.empty() ? version.key : rules.key) {
    if (const auto index = match_name(part, names)) needs[*index].reset();
  }
  return needs;
}

// Where ids do not follow a column through a rename, any new column may be a hidden one under a new
// name. So new columns are left out until the lane has saved the new schema.
void hide_possible_renames(const TableSchema& known, std::span<const Need> known_needs,
                           const TableSchema& version, std::vector<Need>& needs) {
  if (version.tracks_renames && version.revision.identity == known.revision.identity) return;
  const SourceChange change(known, version);
  bool has_lost_one = false;
  for (std::size_t index = 0; index < known.columns.size(); ++index) {
    has_lost_one |= known_needs[index] && change.later(known.columns[index]) == nullptr;
  }
  for (std::size_t index = 0; has_lost_one && index < needs.size(); ++index) {
    const Column& column = version.columns[index];
    if (needs[index] || std::ranges::count(version.key, column.name) > 0) continue;
    if (change.earlier(column) == nullptr) needs[index] = Concealment{};
  }
}

// Matches each place of one layout to the table's columns, to tell what one reader needs of it.
class LayoutMatcher {
 public:
  LayoutMatcher(const Layout& layout, std::span<const TableSchema> versions,
                const EntryReader& reader)
      : layout_(layout), versions_(versions), reader_(reader) {
    if (versions.empty()) return;
    const TableSchema& latest = versions.back();
    is_ordered_ = latest.tracks_renames && !latest.is_partitioned;
    is_known_ = std::ranges::any_of(
        versions, [&](const TableSchema& version) { return is_layout_of(layout, version); });
    const std::vector<Need> latest_needs = needs_of(latest);
    for (const TableSchema& version : versions) {
      // A partition has its own order of columns, which may match another version by chance.
      if (is_known_ && !latest.is_partitioned && !is_layout_of(layout, version)) continue;
      add_columns(version, latest_needs);
    }
  }

  Need need_at(std::size_t place) const {
    const LayoutColumn& logged = layout_[place];
    const KnownColumn* found = nullptr;
    for (const KnownColumn& column : columns_) {
      if (column.name != logged.name || !column.may_be_at(place)) continue;
      if (found != nullptr && !is_same(found->need, column.need)) return Concealment{};
      found = &column;
    }
    // A layout from between two known versions may use a name for any column. The name is then
    // trusted only if no hidden column could be at this place.
    const bool is_sure = found != nullptr && (is_known_ || !is_ordered_ || found->is_key);
    if (is_sure || (found != nullptr && found->need)) return found->need;
    return may_be_hidden(place) ? Need(Concealment{}) : std::nullopt;
  }

 private:
  // A column of one version.
  struct KnownColumn {
    std::string name;
    Need need;
    bool is_key = false;
    // The places at which a layout can have the column. Columns keep their order, so only drops
    // move one.
    std::size_t first_place = 0;
    std::size_t last_place = static_cast<std::size_t>(-1);

    bool may_be_at(std::size_t place) const { return first_place <= place && place <= last_place; }
  };

  static bool is_same(const Need& one, const Need& other) {
    return one && other ? one->mask == other->mask : !one && !other;
  }

  std::vector<Need> needs_of(const TableSchema& version) const {
    const TableSchema& oldest = versions_.front();
    const TableSchema& known = reader_.saved ? reader_.saved->source : oldest;
    std::vector<Need> needs = needs_in(version, reader_, oldest);
    hide_possible_renames(known, needs_in(known, reader_, oldest), version, needs);
    return needs;
  }

  void add_columns(const TableSchema& version, std::span<const Need> latest_needs) {
    const TableSchema& latest = versions_.back();
    std::set<int> ever;
    std::set<int> still;
    for (const TableSchema& other : versions_) {
      if (other.revision.identity != version.revision.identity) continue;
      still.clear();
      for (const Column& column : other.columns) {
        if (is_in_log(column, layout_)) still.insert(column.id);
      }
      ever.insert(still.begin(), still.end());
    }
    const auto count_before = [](const std::set<int>& ids, int id) {
      return static_cast<std::size_t>(std::distance(ids.begin(), ids.lower_bound(id)));
    };
    const std::vector<Need> needs = needs_of(version);
    for (std::size_t index = 0; index < needs.size(); ++index) {
      const Column& column = version.columns[index];
      if (!is_in_log(column, layout_)) continue;
      KnownColumn& known = columns_.emplace_back(column.name, needs[index],
                                                 std::ranges::count(version.key, column.name) > 0);
      // The rules may know the column only by the name that it has now.
      if (const Column* now = SourceChange(version, latest).later(column)) {
        const Need& present = latest_needs[static_cast<std::size_t>(now - latest.columns.data())];
        if (present && !known.is_key) known.need = present;
      }
      if (!is_ordered_) continue;
      known.first_place = count_before(still, column.id);
      known.last_place = count_before(ever, column.id);
    }
  }

  // Whether the column at `place` may be a hidden one, where its name does not settle that.
  bool may_be_hidden(std::size_t place) const {
    const LayoutColumn& logged = layout_[place];
    if (logged.in_identity && !std::ranges::all_of(layout_, &LayoutColumn::in_identity)) {
      return false;  // It is part of the table's key.
    }
    if (versions_.empty()) return true;
    const auto is_named = [&](const std::string& name) {
      return absl::EqualsIgnoreCase(name, logged.name);
    };
    const auto may_be_this = [&](const KnownColumn& column) {
      return column.need && (column.may_be_at(place) || is_named(column.name) ||
                             std::ranges::any_of(former_names_of(column.name), is_named));
    };
    const auto is_ruled = [&](const ColumnRule& rule) {
      return is_hiding(rule) && (!is_ordered_ || match_name(rule.column, {&logged.name, 1}));
    };
    return std::ranges::any_of(columns_, may_be_this) ||
           std::ranges::any_of(reader_.entity.config.rules.columns, is_ruled) ||
           concealment_of(reader_.entity, {.name = logged.name}, {}, {});
  }

  std::vector<std::string> former_names_of(const std::string& name) const {
    std::vector<std::string> names;
    const Column* column = reader_.saved ? reader_.saved->source.column(name) : nullptr;
    if (column == nullptr) return names;
    for (const SavedSchema::FormerName& former : reader_.saved->former_names) {
      if (former.source_id == column->id) names.push_back(former.name);
    }
    return names;
  }

  const Layout& layout_;
  std::span<const TableSchema> versions_;
  const EntryReader& reader_;
  bool is_ordered_ = false;  // Layouts have the columns in the order of their ids.
  bool is_known_ = false;    // Some version has just this layout.
  std::vector<KnownColumn> columns_;
};

// Gathers a plan's columns, each only once.
class PlanBuilder {
 public:
  void add(LayoutColumn column, Redaction redaction, RedactionPlan::Step step) {
    column.redaction = redaction;
    column.mask = step.concealment.mask;
    if (std::ranges::count(layout_, column) > 0) return;
    layout_.push_back(std::move(column));
    plan_.steps.push_back(std::move(step));
  }

  void add_field(const Column& field, Redaction redaction, Concealment concealment) {
    const std::size_t size_before = layout_.size();
    add({field.name, field.type_tag}, redaction, {plan_.fields.size(), std::move(concealment)});
    if (layout_.size() > size_before) plan_.fields.push_back(field);
  }

  RedactionPlan finish() && {
    plan_.layout = std::make_shared<const Layout>(std::move(layout_));
    return std::move(plan_);
  }

 private:
  Layout layout_;
  RedactionPlan plan_;
};

std::string field_named_by(const ColumnRule& rule) {
  const std::string& typed = rule.column;
  if (typed.size() <= 2 || !typed.starts_with('"') || !typed.ends_with('"')) return typed;
  return absl::StrReplaceAll(typed.substr(1, typed.size() - 2), {{"\"\"", "\""}});
}

}  // namespace

bool is_layout_of(const Layout& layout, const TableSchema& version) {
  const auto is_logged = [&](const Column& column) { return is_in_log(column, layout); };
  return std::ranges::equal(layout, version.columns | std::views::filter(is_logged),
                            [](const LayoutColumn& logged, const Column& column) {
                              return logged.name == column.name &&
                                     logged.type_tag == column.type_tag;
                            });
}

std::optional<RedactionPlan> plan_redaction(const Layout& layout,
                                            std::span<const TableSchema> versions,
                                            std::span<const EntryReader* const> readers) {
  std::vector<LayoutMatcher> matchers;
  for (const EntryReader* reader : readers) matchers.emplace_back(layout, versions, *reader);
  PlanBuilder builder;
  bool hides_any = false;
  for (std::size_t place = 0; place < layout.size(); ++place) {
    std::vector<Need> needs;
    for (const LayoutMatcher& matcher : matchers) needs.push_back(matcher.need_at(place));
    if (!std::ranges::all_of(needs, &Need::has_value)) {
      builder.add(layout[place], Redaction::none, {place});
      continue;
    }
    hides_any = true;
    std::erase_if(needs, [](const Need& need) { return need->mask.empty(); });
    for (const Need& need : needs) builder.add(layout[place], Redaction::masked, {place, *need});
    if (needs.empty()) builder.add(layout[place], Redaction::left_out, {place});
  }
  return hides_any ? std::optional(std::move(builder).finish()) : std::nullopt;
}

const ColumnRule* rule_of_field(const MappingRules& rules, const std::string& field) {
  const auto found = std::ranges::find_if(rules.columns, [&](const ColumnRule& rule) {
    return !rule.constant && field_named_by(rule) == field;
  });
  return found == rules.columns.end() ? nullptr : &*found;
}

std::optional<RedactionPlan> plan_document_redaction(const Layout& layout,
                                                     std::span<const EntryReader* const> readers) {
  PlanBuilder builder;
  builder.add(layout.front(), Redaction::none, {0});
  builder.add(layout.back(), Redaction::without_fields, {1});
  bool hides_any = false;
  for (const ColumnRule& candidate : readers.front()->entity.config.rules.columns) {
    const std::string field = field_named_by(candidate);
    const auto hides_it = [&](const EntryReader* reader) {
      const MappingRules& rules = reader->entity.config.rules;
      const ColumnRule* rule = rule_of_field(rules, field);
      return rule != nullptr && is_hiding(*rule) && !is_tested(rules.where, field);
    };
    if (field == layout.front().name || !std::ranges::all_of(readers, hides_it)) continue;
    hides_any = true;
    for (const EntryReader* reader : readers) {
      // A mask applies to the field's text, which depends on the type of the entity's column.
      const Column* column = reader->saved ? reader->saved->source.column(field) : nullptr;
      if (column == nullptr) continue;
      const ColumnRule& rule = *rule_of_field(reader->entity.config.rules, field);
      if (rule.skip) continue;
      builder.add_field(*column, Redaction::masked,
                        concealment_of(reader->entity, *column, rule, {}).value());
    }
    builder.add_field({.name = field}, Redaction::left_out, {});
  }
  return hides_any ? std::optional(std::move(builder).finish()) : std::nullopt;
}

}  // namespace rowtide
