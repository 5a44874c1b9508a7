#include "engine/schema/evolution.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "mapping/kinds.h"

namespace rowtide {
namespace {

using Action = Alteration::Action;

// Whether a target can be expected to convert the one to the other in place.
bool is_akin(const Type& from, const Type& to) {
  return from.array == to.array && (from.kind == to.kind || to.kind == Kind::text ||
                                    (is_number(from.kind) && is_number(to.kind)) ||
                                    (has_date(from.kind) && has_date(to.kind)));
}

const TargetTable::Column* column_of(const TargetTable& table, const std::string& name) {
  if (!table.columns) return nullptr;
  const auto found = std::ranges::find(*table.columns, name, &TargetTable::Column::name);
  return found == table.columns->end() ? nullptr : &*found;
}

// The saved schema, corrected for the renames that reached the target just before a crash.
SavedSchema as_renamed(const SavedSchema& saved, const TargetTable& table) {
  const auto is_renamed = [&](const SavedSchema::Written& written) {
    return column_of(table, written.name) == nullptr &&
           column_of(table, written.being_renamed_to) != nullptr;
  };
  SavedSchema renamed = saved;
  renamed.columns.clear();
  for (SavedSchema::Written written : saved.columns) {
    // Only a column that is gone gives up its name.
    const auto heir =
        std::ranges::find(saved.columns, written.name, &SavedSchema::Written::being_renamed_to);
    if (heir != saved.columns.end() && is_renamed(*heir)) continue;
    if (is_renamed(written)) written.name = written.proposed_name = written.being_renamed_to;
    written.being_renamed_to.clear();
    renamed.columns.push_back(std::move(written));
  }
  return renamed;
}

class Evolver {
 public:
  explicit Evolver(const EvolutionRequest& request)
      : request_(request),
        before_(as_renamed(request.before, request.existing)),
        unclaimed_(before_.columns) {
    evolution_.retired = before_.retired;
    evolution_.interim = before_;
  }

  Evolution run() && {
    for (std::size_t index = 0; index < request_.wanted.target.columns.size(); ++index) {
      const MappedColumn& wanted = request_.wanted.target.columns[index];
      const Column* source = source_column(request_.wanted, index);
      if (const auto written = claim(wanted, source)) {
        keep(*written, wanted);
        if (source != nullptr) follow_composites(*request_.change.earlier(*source), wanted);
      } else {
        introduce(wanted, source != nullptr && request_.change.earlier(*source) == nullptr);
      }
    }
    follow_key();
    for (const SavedSchema::Written& written : unclaimed_) {
      const Column* before = before_.source.column(written.source_id);
      retire(written.name, before != nullptr && request_.change.later(*before) == nullptr);
    }
    for (const std::string& name : before_.being_altered) take_back(name);
    std::erase_if(evolution_.retired, [this](const std::string& name) { return is_wanted(name); });
    return std::move(evolution_);
  }

 private:
  // Finds the target column that has held this source column's values so far.
  std::optional<SavedSchema::Written> claim(const MappedColumn& wanted, const Column* source) {
    const Column* before = source == nullptr ? nullptr : request_.change.earlier(*source);
    const auto found = std::ranges::find_if(unclaimed_, [&](const SavedSchema::Written& written) {
      if (source == nullptr) return written.source_id == 0 && written.proposed_name == wanted.name;
      return before != nullptr && written.source_id == before->id;
    });
    if (found == unclaimed_.end()) return std::nullopt;
    SavedSchema::Written written = std::move(*found);
    unclaimed_.erase(found);
    return written;
  }

  void keep(const SavedSchema::Written& written, const MappedColumn& wanted) {
    const TargetTable::Column* column = find(written.name);
    if (written.proposed_name != wanted.name && written.name != wanted.name) {
      const bool was_renamed = column == nullptr && find(wanted.name) != nullptr;
      if (was_renamed && !was_used(wanted.name)) {
        column = find(wanted.name);
        if (!column->renamable) resync(fmt::format("the target column {} is new", wanted.name));
      } else if (request_.shares_table || is_taken(wanted.name) || is_wanted(written.name) ||
                 (lists_columns() && column == nullptr)) {
        retire(written.name, false);
        introduce(wanted, false);
        return;
      } else if (column != nullptr && !column->renamable) {
        alter({.action = Action::drop, .column = written.name});
        introduce(wanted, false);
        return;
      } else {
        alter({.action = Action::rename, .column = written.name, .new_name = wanted.name});
        fit(wanted.name, column, wanted, &written);
        return;
      }
    }
    if (lists_columns() && column == nullptr) {
      // Unless we were stopped between a drop and an add, the mapping's checks report it.
      if (is_in_doubt(written.name) || written.proposed_type != wanted.type.name) {
        introduce(wanted, false);
      }
      return;
    }
    fit(column != nullptr ? column->name : written.name, column, wanted, &written);
  }

  // A composite type keeps its name when its fields change.
  void follow_composites(const Column& earlier, const MappedColumn& wanted) {
    const TargetTable::Column* column = find(wanted.name);
    if (column == nullptr || column->type.name != wanted.type.name) return;
    std::vector<UserType> changed;
    for (const UserType& type : wanted.type.holds.user_types) {
      const auto was = std::ranges::find(earlier.type.user_types, type.name, &UserType::name);
      if (was != earlier.type.user_types.end() && type.form == UserType::Form::composite &&
          was->form == type.form && was->parts != type.parts) {
        changed.push_back(*was);
      }
    }
    if (changed.empty()) return;
    evolution_.alterations.push_back({.action = Action::retype,
                                      .column = wanted.name,
                                      .type = wanted.type,
                                      .old_composites = std::move(changed)});
  }

  // Only a key that the source has moved is followed. A `key` in the rules says nothing of indexes.
  void follow_key() {
    if (!request_.change.changes_key() || request_.shares_table) return;
    std::vector<std::string> old_key;
    for (const SavedSchema::Written& written : evolution_.interim.columns) {
      if (!written.in_key) continue;
      old_key.push_back(written.being_renamed_to.empty() ? written.name : written.being_renamed_to);
    }
    const TableMapping& table = request_.wanted.target;
    const auto name_of = [&](std::size_t column) { return table.columns[column].name; };
    if (std::ranges::is_permutation(old_key, table.key | std::views::transform(name_of))) return;
    std::vector<Alteration>& steps = evolution_.alterations;
    steps.push_back({.action = Action::rekey, .old_key = std::move(old_key)});
    // A column cannot allow NULL while it is in the key.
    std::ranges::stable_partition(
        steps, [](const auto& step) { return step.action != Action::allow_null; });
  }

  void introduce(const MappedColumn& wanted, bool is_new_on_source) {
    if (!is_new_on_source || was_used(wanted.name)) {
      resync(fmt::format("the target column {} must be filled again", wanted.name));
    }
    if (const TargetTable::Column* column = find(wanted.name)) {
      if (!column->computed) fit(column->name, column, wanted, nullptr);
    } else {
      alter({.action = Action::add, .column = wanted.name, .type = wanted.type});
    }
  }

  // Alters a target column only in ways that the source column has changed, so that a narrower
  // column which the user chose stays as it is.
  void fit(const std::string& name, const TargetTable::Column* column, const MappedColumn& wanted,
           const SavedSchema::Written* written) {
    const bool is_new_type =
        is_in_doubt(column == nullptr ? name : column->name) ||
        (written == nullptr ? was_used(name) : written->proposed_type != wanted.type.name);
    if (is_new_type && (column == nullptr || !holds(*column, wanted))) {
      const bool keeps_values =
          written != nullptr && column != nullptr && is_akin(column->type.holds, wanted.type.holds);
      if (column != nullptr && !keeps_values && !is_key(wanted) && !request_.shares_table) {
        alter({.action = Action::drop, .column = name});
        alter({.action = Action::add, .column = name, .type = wanted.type});
        resync(fmt::format("column {} has a new type", name));
        return;
      }
      alter({.action = Action::retype,
             .column = name,
             .type = wanted.type,
             .old_type = column == nullptr ? "" : column->type.name});
    }
    // Where any column takes any type, rows that are there keep their old one until rewritten.
    if (is_new_type && column == nullptr) resync(fmt::format("column {} has a new type", name));
    if (wanted.nullable && (written == nullptr || !written->proposed_nullable) &&
        column != nullptr && !column->nullable) {
      alter({.action = Action::allow_null, .column = name});
    }
  }

  void retire(const std::string& name, bool is_dropped_on_source) {
    if (is_wanted(name)) return;
    const TargetTable::Column* column = find(name);
    if (lists_columns() && column == nullptr) return;
    if (is_dropped_on_source && request_.drops_columns && !request_.shares_table) {
      alter({.action = Action::drop, .column = name});
      return;
    }
    evolution_.retired.push_back(name);
    if (column != nullptr && !column->nullable) {
      alter({.action = Action::allow_null, .column = name, .type = column->type});
    }
  }

  // Drops a column that was added just before a crash, for a source column that is gone again. It
  // holds nothing.
  void take_back(const std::string& name) {
    if (find(name) == nullptr || is_wanted(name) || was_used(name) || request_.shares_table) return;
    alter({.action = Action::drop, .column = name});
  }

  static bool holds(const TargetTable::Column& column, const MappedColumn& wanted) {
    const Type& type = column.type.holds;
    return column.type.name == wanted.type.name ||
           (type.kind == wanted.type.holds.kind && type.kind != Kind::other &&
            widens(wanted.type.holds, type));
  }

  bool is_key(const MappedColumn& wanted) const {
    const TableMapping& table = request_.wanted.target;
    return std::ranges::any_of(table.key, [&](auto key) { return &table.columns[key] == &wanted; });
  }

  bool lists_columns() const { return request_.existing.columns.has_value(); }

  const TargetTable::Column* find(const std::string& name) const {
    return column_of(request_.existing, name);
  }

  bool was_used(const std::string& name) const {
    return std::ranges::count(before_.columns, name, &SavedSchema::Written::name) > 0 ||
           std::ranges::count(before_.retired, name) > 0;
  }

  bool is_in_doubt(const std::string& name) const {
    return std::ranges::count(before_.being_altered, name) > 0;
  }

  bool is_taken(const std::string& name) const {
    return lists_columns() ? find(name) != nullptr : was_used(name);
  }

  bool is_wanted(const std::string& name) const {
    const auto& columns = request_.wanted.target.columns;
    return std::ranges::find(columns, name, &MappedColumn::name) != columns.end();
  }

  void alter(Alteration alteration) {
    std::vector<SavedSchema::Written>& columns = evolution_.interim.columns;
    const std::string& name = alteration.column;
    if (alteration.action == Action::rename) {
      const auto renamed = std::ranges::find(columns, name, &SavedSchema::Written::name);
      renamed->being_renamed_to = alteration.new_name;
      if (is_in_doubt(name)) doubt(alteration.new_name);
    } else if (alteration.action != Action::allow_null) {
      doubt(name);
      const auto renamed =
          std::ranges::find(columns, name, &SavedSchema::Written::being_renamed_to);
      if (renamed != columns.end()) doubt(renamed->name);
    }
    evolution_.alterations.push_back(std::move(alteration));
  }

  void doubt(const std::string& name) {
    std::vector<std::string>& names = evolution_.interim.being_altered;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }

  void resync(std::string reason) {
    if (evolution_.resync_reason.empty()) evolution_.resync_reason = std::move(reason);
  }

  const EvolutionRequest& request_;
  const SavedSchema before_;
  std::vector<SavedSchema::Written> unclaimed_;
  Evolution evolution_;
};

}  // namespace

Evolution evolve(const EvolutionRequest& request) { return Evolver(request).run(); }

TargetTable altered(TargetTable table, const std::vector<Alteration>& alterations) {
  if (!table.columns) return table;
  std::vector<TargetTable::Column>& columns = *table.columns;
  for (const Alteration& alteration : alterations) {
    const auto column = std::ranges::find(columns, alteration.column, &TargetTable::Column::name);
    switch (alteration.action) {
      case Action::add:
        columns.push_back({.name = alteration.column, .type = alteration.type});
        break;
      case Action::rename:
        column->name = alteration.new_name;
        break;
      case Action::retype:
        column->type = alteration.type;
        break;
      case Action::allow_null:
        column->nullable = true;
        break;
      case Action::drop:
        columns.erase(column);
        break;
      case Action::rekey:
        break;
    }
  }
  return table;
}

const Column* source_column(const Mapping& mapping, std::size_t target_column) {
  const auto& input = mapping.origins[target_column].input;
  return input ? &mapping.selection.columns[*input] : nullptr;
}

}  // namespace rowtide
