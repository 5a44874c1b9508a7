#include "engine/schema/source_change.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/safety/ownership.h"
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

// A saved schema from the first release does not tell.
bool had_other_labels(const Column& before, const Column& now) {
  return !before.label_revision.empty() && before.label_revision != now.label_revision &&
         before.type.user_types == now.type.user_types;
}

bool has_column_like(const TableSchema& schema, const std::string& name) {
  return std::ranges::any_of(schema.columns, [&](const Column& column) {
    return absl::EqualsIgnoreCase(column.name, name);
  });
}

bool stayed_logged(const Part& before, const Part& now) {
  return std::ranges::find_first_of(before.logged_by, now.logged_by) != before.logged_by.end();
}

bool may_have_been_unlogged(const Part& before, const Part& now) {
  return before.storage != now.storage && !now.rebuild.empty() && before.rebuild != now.rebuild;
}

std::map<std::string_view, const Part*> parts_by_id(std::span<const Part> parts) {
  std::map<std::string_view, const Part*> found;
  for (const Part& part : parts) {
    if (part.holds_rows()) found[part.id] = &part;
  }
  return found;
}

}  // namespace

const Column* SourceChange::counterpart(const TableSchema& other, const Column& column) const {
  if (now_.tracks_renames) {
    return is_same_table() ? other.column(column.id) : other.column(column.name);
  }
  if (const Column* namesake = other.column(column.name)) return namesake;
  // A new column of the same type in a dropped column's place counts as that column renamed, so
  // that its mask stays on.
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

// A saved schema from the first release does not tell.
bool SourceChange::alters(const Column& column) const {
  const Column* before = earlier(column);
  return before != nullptr && !before->revision.empty() && before->revision != column.revision;
}

bool SourceChange::has_altered_peer(const Column& column) const {
  return std::ranges::any_of(now_.columns, [&](const Column& other) {
    return other.id != column.id && other.type_tag == column.type_tag &&
           (earlier(other) == nullptr || alters(other));
  });
}

bool SourceChange::may_have_traded_names() const {
  return std::ranges::any_of(now_.columns, [&](const Column& column) {
    return alters(column) && has_altered_peer(column);
  });
}

// See Fold::has_borrowed_name() for what layouts show.
bool SourceChange::hides_borrowed_name(const Column& column) const {
  const Column* before = earlier(column);
  if (before == nullptr) return false;
  const std::optional<std::size_t> place = place_in_log(now_, column);
  return place ? place != place_in_log(before_, *before) : has_altered_peer(column);
}

bool SourceChange::compares_parts() const {
  return !before_.revision.parts.empty() && !now_.revision.parts.empty();
}

// A saved schema from the first release lists no parts. Its lineage covers partitions, but no
// children.
std::span<const Part> SourceChange::earlier_parts() const {
  if (compares_parts()) return before_.revision.parts;
  const std::span<const Part> parts = now_.revision.parts;
  return now_.is_partitioned || parts.empty() ? parts : parts.first(1);
}

bool SourceChange::was_out_of_log() const {
  if (!compares_parts() && before_.revision.lineage != now_.revision.lineage) return true;
  const auto earlier = parts_by_id(earlier_parts());
  bool has_lapsed = false;
  for (const Part& part : now_.revision.parts) {
    const auto found = earlier.find(part.id);
    if (found == earlier.end() || found->second->attachment != part.attachment) continue;
    if (stayed_logged(*found->second, part)) return false;
    has_lapsed = true;
  }
  return has_lapsed;
}

bool SourceChange::has_new_storage() const {
  if (!compares_parts()) return before_.revision.storage != now_.revision.storage;
  const auto earlier = parts_by_id(earlier_parts());
  return std::ranges::any_of(now_.revision.parts, [&](const Part& part) {
    const auto found = earlier.find(part.id);
    return found != earlier.end() && found->second->storage != part.storage;
  });
}

bool SourceChange::was_rewritten() const {
  return before_.revision.definition != now_.revision.definition && has_new_storage();
}

bool SourceChange::changes_key() const {
  const auto is_same_column = [&](const std::string& was, const std::string& is) {
    const Column* column = now_.column(is);
    return column != nullptr && earlier(*column) == before_.column(was);
  };
  return !std::ranges::equal(before_.key, now_.key, is_same_column);
}

SourceChange::PartChanges SourceChange::part_changes() const {
  PartChanges changes;
  if (now_.revision.parts.empty() || !is_same_table()) return changes;
  // Departures count even so, because a resync must know which rows to keep.
  const bool is_copied_whole = was_out_of_log();
  const bool table_stayed_logged =
      stayed_logged(earlier_parts().front(), now_.revision.parts.front());
  const bool is_refilled = was_rewritten();
  auto earlier = parts_by_id(earlier_parts());
  for (const Part& part : now_.revision.parts) {
    const auto found = earlier.extract(part.id);
    if (!part.holds_rows() || is_copied_whole) continue;
    if (found.empty()) {
      const bool is_in_log =
          compares_parts() && table_stayed_logged && part.is_logged_from_creation;
      if (!is_in_log) changes.unlogged.push_back(&part);
      continue;
    }
    const Part& was = *found.mapped();
    const bool is_in_doubt = may_have_been_unlogged(was, part);
    changes.may_hide_deletes |= is_in_doubt && is_refilled;
    if (was.attachment != part.attachment || !stayed_logged(was, part) ||
        (is_in_doubt && !is_refilled)) {
      changes.unlogged.push_back(&part);
      changes.lapsed.push_back(&was);
    }
  }
  for (const auto& [id, part] : earlier) changes.departed.push_back(part);
  return changes;
}

std::string SourceChange::unlogged_change(const std::vector<Column>& read,
                                          std::span<const int> filled) const {
  if (!is_same_table()) return "the table was replaced";
  if (was_out_of_log()) return "the table was out of the log for a while";
  for (const Column& column : read) {
    if (may_be_renamed(column)) {
      return fmt::format("column {} is either new or renamed", column.name);
    }
    const Column* before = earlier(column);
    const bool has_old_values = column.backfilled || column.generated;
    if (before == nullptr && has_old_values && std::ranges::count(filled, column.id) == 0) {
      return fmt::format("the new column {} has values in old rows", column.name);
    }
    if (before != nullptr && !keeps_values(*before, column)) {
      return fmt::format("the type of column {} changed", column.name);
    }
    if (before != nullptr && had_other_labels(*before, column)) {
      return fmt::format("the labels of column {} were renamed and renamed back", column.name);
    }
    // Rows logged since then look as before, and may have gone to the wrong target column.
    const Column* namesake = before_.column(column.name);
    if (namesake != nullptr && namesake != before) {
      return fmt::format("the name {} now belongs to another column", column.name);
    }
  }
  return was_rewritten() ? "the table was rewritten" : "";
}

std::vector<SavedSchema::FormerName> SourceChange::former_names(
    std::vector<SavedSchema::FormerName> known) const {
  for (SavedSchema::FormerName& former : known) {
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

std::optional<std::size_t> place_in_log(const TableSchema& table, const Column& column) {
  const auto place = std::ranges::find(table.columns, column.id, &Column::id);
  const std::span<const Column> preceding(table.columns.begin(), place);
  if (table.revision.parts.size() > 1 || std::ranges::any_of(preceding, &Column::generated)) {
    return std::nullopt;
  }
  return preceding.size();
}

std::string digest_of(const Revision& revision) {
  std::string text = absl::StrJoin({revision.identity, revision.definition, revision.keys}, " ");
  for (const Part& part : revision.parts) {
    text += fmt::format("\n{} {} {} {}", part.id, part.attachment, part.storage,
                        absl::StrJoin(part.logged_by, " "));
  }
  return short_digest(text);
}

MappingRules follow_renames(MappingRules rules, const TableSchema& schema,
                            const std::vector<SavedSchema::FormerName>& former_names) {
  const std::vector<ColumnRule> typed = rules.columns;
  for (const SavedSchema::FormerName& former : former_names) {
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
