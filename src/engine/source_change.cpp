#include "engine/source_change.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "mapping/hiding.h"
#include "mapping/mapping.h"

namespace rowtide {
namespace {

// Renaming a label or reshaping a composite changes stored values; adding a label does not.
bool keeps_values(const UserType& before, const Type& now) {
  const auto found = std::ranges::find(now.user_types, before.name, &UserType::name);
  if (found == now.user_types.end() || found->parts == before.parts) return true;
  return before.form == UserType::Form::enumeration &&
         std::ranges::all_of(before.parts, [&](const std::string& label) {
           return std::ranges::find(found->parts, label) != found->parts.end();
         });
}

bool keeps_values(const Column& before, const Column& now) {
  if (before.type_tag != now.type_tag) return widens(before.type, now.type);
  return std::ranges::all_of(before.type.user_types,
                             [&](const UserType& type) { return keeps_values(type, now.type); });
}

bool has_column_like(const TableSchema& schema, const std::string& name) {
  return std::ranges::any_of(schema.columns, [&](const Column& column) {
    return absl::EqualsIgnoreCase(column.name, name);
  });
}

}  // namespace

const Column* SourceChange::counterpart(const TableSchema& other, const Column& column) const {
  if (now_.tracks_renames) {
    return is_same_table() ? other.column(column.id) : other.column(column.name);
  }
  if (const Column* namesake = other.column(column.name)) return namesake;
  // One of the same type that has taken its place counts as renamed, so that its rules stay on.
  const TableSchema& own = &other == &now_ ? before_ : now_;
  const auto place = static_cast<std::size_t>(own.column(column.name) - own.columns.data());
  if (place >= other.columns.size()) return nullptr;
  const Column& there = other.columns[place];
  return there.type_tag == column.type_tag && own.column(there.name) == nullptr ? &there : nullptr;
}

bool SourceChange::may_be_renamed(const Column& column) const {
  const auto is_gone = [&](const Column& before) { return now_.column(before.name) == nullptr; };
  return !now_.tracks_renames && before_.column(column.name) == nullptr &&
         std::ranges::any_of(before_.columns, is_gone);
}

bool SourceChange::changes_layout() const {
  return !std::ranges::equal(before_.columns, now_.columns, [](const Column& a, const Column& b) {
    return a.id == b.id && a.name == b.name && a.type_tag == b.type_tag;
  });
}

std::string SourceChange::unlogged_change(const std::vector<Column>& read) const {
  if (!is_same_table()) return "the table was replaced";
  if (before_.revision.lineage != now_.revision.lineage) {
    return "the table's partitions changed, or it was out of the log for a while";
  }
  for (const Column& column : read) {
    if (may_be_renamed(column)) {
      return fmt::format("column {} is either new or renamed", column.name);
    }
    const Column* before = earlier(column);
    if (before == nullptr && (column.backfilled || column.generated)) {
      return fmt::format("the new column {} has values in old rows", column.name);
    }
    if (before != nullptr && !keeps_values(*before, column)) {
      return fmt::format("the type of column {} changed", column.name);
    }
    // Rows logged since then look as before, and may have gone to the wrong target column.
    const Column* namesake = before_.column(column.name);
    if (namesake != nullptr && namesake != before) {
      return fmt::format("the name {} now belongs to another column", column.name);
    }
  }
  if (before_.revision.storage != now_.revision.storage &&
      before_.revision.definition != now_.revision.definition) {
    return "the table was rewritten";
  }
  return {};
}

std::vector<Shape::FormerName> SourceChange::former_names(
    std::vector<Shape::FormerName> known) const {
  for (Shape::FormerName& former : known) {
    const Column* before = before_.column(former.source_id);
    const Column* now = before == nullptr ? nullptr : later(*before);
    former.source_id = now == nullptr ? 0 : now->id;
  }
  if (!is_same_table()) return known;
  for (const Column& before : before_.columns) {
    const Column* now = later(before);
    if (now == nullptr || now->name != before.name) {
      known.push_back({before.name, now == nullptr ? 0 : now->id});
    }
  }
  return known;
}

MappingRules follow_renames(MappingRules rules, const TableSchema& schema,
                            const std::vector<Shape::FormerName>& former_names) {
  const std::vector<ColumnRule> typed = rules.columns;
  for (const Shape::FormerName& former : former_names) {
    const auto names_it = [&](const std::string& name) {
      return absl::EqualsIgnoreCase(name, former.name);
    };
    const bool is_reused = has_column_like(schema, former.name);
    const Column* column = schema.column(former.source_id);
    if (!is_reused) {
      std::erase_if(rules.columns, [&](const ColumnRule& rule) {
        return !rule.constant && names_it(rule.column);
      });
    }
    if (column == nullptr) continue;
    if (!is_reused) std::ranges::replace_if(rules.key, names_it, column->name);

    const auto rule = std::ranges::find_if(typed, names_it, &ColumnRule::column);
    if (rule == typed.end() || rule->constant) continue;
    const auto own = std::ranges::find_if(rules.columns, [&](const ColumnRule& other) {
      return !other.constant && absl::EqualsIgnoreCase(other.column, column->name);
    });
    if (own == rules.columns.end()) {
      rules.columns.emplace_back(*rule).column = column->name;
    } else {
      hide_as_much(*own, *rule);
    }
  }
  return rules;
}

}  // namespace rowtide
