#include "engine/rules/inherited_rules.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/schema/source_change.h"
#include "mapping/hiding.h"
#include "mapping/names.h"

namespace rowtide {
namespace {

constexpr const char* opting_out = "an entry with `inherit_rules: false`";

// The work of inherit_rules().
class RuleInheritor {
 public:
  RuleInheritor(Entity& entity, const KnownTable& table, const RuleIndex& index,
                const Shared<SavedSchema>& before, const TableSchema* now)
      : entity_(entity), rules_(entity.config.rules), table_(table), index_(index) {
    if (!before) return;
    has_been_sent_ = before->source.revision.identity == table.identity;
    saved_ = now != nullptr ? now : &before->source;
    has_same_ids_ = now != nullptr || has_been_sent_;
    former_names_ = now == nullptr
                        ? before->former_names
                        : SourceChange(before->source, *now).former_names(before->former_names);
  }

  void inherit() && {
    using enum Restriction::Kind;
    for (const Restriction& one : table_.restrictions) {
      const bool is_own = one.kind == target_column && one.origin == table_.name;
      if (!entity_.config.inherits_rules && !is_own) continue;
      if (one.kind == column) hide(one);
      if (one.kind == target_column) add_alias(one);
      if (one.kind == filter) add_filter(one);
      if (one.kind == exclusion) withhold(one);
    }
    for (const Restriction* one : lapsed_) require_own_rule(*one);
    for (const std::string& where : filters_) {
      rules_.where =
          rules_.where.empty() ? where : fmt::format("({}) and ({})", rules_.where, where);
    }
    entity_.inheritance.taken.assign(taken_.begin(), taken_.end());
  }

 private:
  const std::string& target() const { return entity_.config.target; }

  // The column's names, from the earliest in the saved schema. A rule under the earliest name is
  // carried forward by follow_renames(), so a later rename changes no fingerprint.
  std::vector<std::string> names_of(const Restriction& one) const {
    std::vector<std::string> names;
    if (saved_ != nullptr && one.column_id != 0) {
      if (const Column* saved =
              has_same_ids_ ? saved_->column(one.column_id) : saved_->column(one.column)) {
        for (const SavedSchema::FormerName& former : former_names_) {
          if (former.source_id == saved->id) names.push_back(former.name);
        }
        names.push_back(saved->name);
      }
    }
    names.push_back(one.column);
    return names;
  }

  // The entity's rule for the restricted column, or null. Prefers a rule that hides the column.
  ColumnRule* find_rule(const Restriction& one) {
    const std::vector<std::string> names = names_of(one);
    ColumnRule* found = nullptr;
    for (ColumnRule& rule : rules_.columns) {
      // A name in another letter case may be that of another column.
      const auto is_named = [&](const std::string& name) {
        return rule.column == name || (match_name(rule.column, {&name, 1}) &&
                                       std::ranges::count(table_.columns, rule.column) == 0);
      };
      if (rule.constant || std::ranges::none_of(names, is_named)) continue;
      if (is_hiding(rule) && rule.column == one.rule) return &rule;
      if (found == nullptr || (is_hiding(rule) && !is_hiding(*found))) found = &rule;
    }
    return found;
  }

  ColumnRule& rule_of(const Restriction& one) {
    if (ColumnRule* found = find_rule(one)) return *found;
    return rules_.columns.emplace_back(ColumnRule{names_of(one).front()});
  }

  // Any document may bring a field, but a table that lacks a column has nothing to hide.
  bool lacks_column(const Restriction& one) const {
    return one.column_id == 0 && !table_.holds_documents;
  }

  void hide(const Restriction& one) {
    if (lacks_column(one)) return;
    const ColumnRule* inherited = index_.rule_for(one, target());
    if (inherited == nullptr) {
      if (one.target == target()) lapsed_.push_back(&one);
      return;
    }
    ColumnRule& rule = rule_of(one);
    const ColumnRule own = rule;
    hide_as_much(rule, *inherited);
    if (rule == own) return;
    taken_.insert(fmt::format("{} is {}, as `{}` of {}", one.column,
                              rule.skip ? "skipped" : "masked", one.rule, to_string(one.origin)));
  }

  void add_alias(const Restriction& one) {
    if (lacks_column(one) || entity_.keeps_rows()) return;
    hide_as_much(rule_of(one), {.aliases = {{one.origin, one.rule}}});
  }

  void add_filter(const Restriction& one) {
    const EntityConfig* entry = index_.entry_for(one.origin, target());
    if (entry == nullptr || entry->rules.where.empty()) {
      if (one.target == target()) lapsed_.push_back(&one);
      return;
    }
    // A table's own entry overrides any wildcard's filter.
    if (entry->rules.where == rules_.where || (entry->is_wildcard() && entity_.wildcard.empty())) {
      return;
    }
    if (one.is_of_partition) {
      fail(fmt::format("{} has the rows of {} as a partition, and their `where` cannot apply to "
                       "one partition alone.",
                       entity_.stream(), to_string(one.origin)),
           "an entry with the same `where`");
    } else if (filters_.insert(entry->rules.where).second) {
      taken_.insert(fmt::format("its rows are filtered, as those of {}", to_string(one.origin)));
    }
  }

  void require_own_rule(const Restriction& one) {
    if (one.kind == Restriction::Kind::filter) {
      if (!rules_.where.empty() || !filters_.empty()) return;
      fail(fmt::format("{} has rows of {}, whose `where` is no longer in the pipeline.",
                       entity_.stream(), to_string(one.origin)),
           "an entry with a `where`");
    } else if (ColumnRule& rule = rule_of(one); !is_hiding(rule)) {
      rule.skip = true;
      fail(fmt::format("{} has values of `{}` of {}, whose mask or skip is no longer in the "
                       "pipeline.",
                       entity_.stream(), one.rule, to_string(one.origin)),
           fmt::format("an entry that masks or skips `{}`", one.column));
    }
  }

  // Fails an entity whose data was excluded under another name. Leaving it out in silence would
  // surprise users, who often fill a new table under an excluded name and then rename it.
  void withhold(const Restriction& one) {
    if (entity_.wildcard.empty() || has_been_sent_ || !index_.excludes(one.origin, target()))
      return;
    rules_.columns.clear();
    for (const std::string& name : table_.columns) rules_.columns.push_back({name, true});
    entity_.inheritance.faults.push_back(
        {.code = "entity.excluded_table",
         .summary =
             fmt::format("{} has the data of {}, which the pipeline excludes. It is not sent.",
                         entity_.stream(), to_string(one.origin)),
         .cause = "It had that name, or is or was a part of that table.",
         .fix = fmt::format("Exclude {} too. To send it, give it an entry of its own, or stop "
                            "excluding {}.",
                            entity_.stream(), to_string(one.origin))});
  }

  void fail(std::string summary, std::string_view entry) {
    Problem problem{.code = "entity.lost_rules",
                    .summary = std::move(summary),
                    .fix = fmt::format("Give {} {}. To send it without that rule, give it {}.",
                                       entity_.stream(), entry, opting_out)};
    std::vector<Problem>& faults = entity_.inheritance.faults;
    if (std::ranges::count(faults, problem) == 0) faults.push_back(std::move(problem));
  }

  Entity& entity_;
  MappingRules& rules_;
  const KnownTable& table_;
  const RuleIndex& index_;
  bool has_been_sent_ = false;
  const TableSchema* saved_ = nullptr;  // What the ids of `former_names_` refer to.
  bool has_same_ids_ = false;           // `saved_` has the same column ids as `table_`.
  std::vector<SavedSchema::FormerName> former_names_;
  std::vector<const Restriction*> lapsed_;
  std::set<std::string> filters_;
  std::set<std::string> taken_;
};

}  // namespace

void inherit_rules(Entity& entity, const KnownTable& table, const RuleIndex& rules,
                   const Shared<SavedSchema>& before, const TableSchema* now) {
  entity.config.rules = entity.inheritance.own_rules;
  entity.inheritance.faults.clear();
  RuleInheritor(entity, table, rules, before, now).inherit();
}

std::vector<Check> with_inheritance(const Entity& entity, std::vector<Check> checks) {
  constexpr const char* name = "the rules of its data apply";
  const Inheritance& inheritance = entity.inheritance;
  if (!inheritance.faults.empty()) {
    checks.clear();  // The other checks would be about rules that the user never wrote.
    for (const Problem& fault : inheritance.faults) checks.push_back(Check::failed(name, fault));
    return checks;
  }
  if (inheritance.taken.empty()) return checks;
  const Problem note{
      .code = "entity.inherited_rules",
      .summary = fmt::format("{} keeps rules that its data had elsewhere: {}.", entity.stream(),
                             absl::StrJoin(inheritance.taken, "; ")),
      .fix = fmt::format("To apply only its own, give it {}.", opting_out)};
  for (Check& check : checks) {
    if (check.outcome != Check::Outcome::failed) continue;
    check.problem.fix += fmt::format("\n{} {}", note.summary, note.fix);
  }
  checks.push_back(Check::warning(name, note));
  return checks;
}

}  // namespace rowtide
