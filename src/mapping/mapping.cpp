#include "mapping/mapping.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "mapping/column_checks.h"
#include "mapping/convert.h"
#include "mapping/filter.h"
#include "mapping/hiding.h"
#include "mapping/mask.h"
#include "mapping/names.h"

namespace rowtide {
namespace {

// A source column or a constant, on its way to becoming a target column or not.
struct Candidate {
  ColumnRule rule;
  const Column* source = nullptr;                 // Null for a constant.
  const TargetTable::Column* existing = nullptr;  // Where it goes in a table that lists columns.
  bool ruled = false;                             // The user gave a rule for it.
  bool is_key = false;
  std::optional<std::size_t> input;   // Its place in the selection.
  std::optional<std::size_t> output;  // Its place on the target.

  const std::string& wanted_name() const { return rule.name ? *rule.name : rule.column; }
  bool is_written() const { return !rule.skip && (existing == nullptr || !existing->computed); }
};

// Builds one Mapping in steps, and records what is wrong as checks.
class MappingBuilder {
 public:
  MappingBuilder(const MappingRequest& request, Target& target, std::stop_token stop)
      : request_(request), source_(request.source), target_(target), stop_(std::move(stop)) {
    if (request.existing && request.existing->columns) listed_ = &*request.existing->columns;
    mapping_.where = request.rules.where;
    mapping_.selection.table = source_.name;
    mapping_.selection.identity = source_.revision.identity;
    mapping_.selection.needs_key = target.events() == nullptr;
    mapping_.target = {.owner = request.owner,
                       .source_table = source_.name,
                       .table = target.catalog().place(source_.name, request.rules.to),
                       .settings = request.rules.table_settings};
  }

  Mapping build() && {
    apply_rules();
    choose_key();
    if (listed_ != nullptr) match_existing_columns();
    select_columns();
    for (Candidate& candidate : candidates_) {
      if (candidate.is_written()) add_target_column(candidate);
    }
    place_key();
    check_names_differ();
    if (listed_ != nullptr) check_existing_columns();
    return std::move(mapping_);
  }

  Mapping build_selection() && {
    apply_rules();
    choose_key();
    select_columns();
    place_key();
    return std::move(mapping_);
  }

 private:
  std::string label(const Candidate& candidate) const {
    return to_string(source_.name) + '.' + to_string(TableName{.name = candidate.rule.column});
  }
  std::string target_label() const { return to_string(mapping_.target.table); }

  void fail(Problem problem) {
    mapping_.checks.push_back(
        Check::failed("mapping of " + to_string(source_.name), std::move(problem)));
  }
  void warn(Problem problem) {
    mapping_.checks.push_back(
        Check::warning("mapping of " + to_string(source_.name), std::move(problem)));
  }

  void apply_rules() {
    for (const Column& column : source_.columns) {
      candidates_.push_back({.rule = {.column = column.name}, .source = &column});
    }
    const std::vector<std::string> names = column_names(source_.columns);
    for (const ColumnRule& rule : request_.rules.columns) {
      if (rule.constant) {
        candidates_.push_back({.rule = rule});
        continue;
      }
      const std::optional<std::size_t> index = match_name(rule.column, names);
      // A field with the rule's exact spelling may appear later, so the rule must not bind to a
      // field in another letter case.
      if (has_fields() &&
          (!index || (names[*index] != rule.column && !rule.column.starts_with('"')))) {
        await_field(rule, names);
        continue;
      }
      if (!index) {
        fail(unknown_column(rule.column, "columns", source_.name, names));
        continue;
      }
      Candidate& candidate = candidates_[*index];
      if (std::exchange(candidate.ruled, true)) {
        fail({.code = "mapping.duplicate_rule",
              .summary = fmt::format("`columns` has two rules for {}.", label(candidate)),
              .fix = "Make them one."});
      }
      candidate.rule = rule;
      candidate.rule.column = names[*index];
    }
    if (has_fields()) hide_other_spellings();
    // By name, so that the order of a file's lines cannot change a key.
    std::ranges::sort(candidates_.begin() + std::ssize(names), candidates_.end(), {},
                      [](const Candidate& constant) { return constant.rule.column; });
  }

  bool has_fields() const { return std::ranges::any_of(source_.columns, &Column::inferred); }

  // A rule may name a field that no document has yet, which gets a warning. A dotted path could
  // never match a top-level field, so that is a failure.
  void await_field(const ColumnRule& rule, const std::vector<std::string>& names) {
    if (rule.column.contains('.') && !rule.column.starts_with('"')) {
      Problem problem = unknown_column(rule.column, "columns", source_.name, names);
      problem.fix =
          "A rule takes a whole top-level field, so name that. If the field's own name has a dot, "
          "write it in double quotes.";
      fail(std::move(problem));
    } else if (!is_hiding(rule) || std::ranges::none_of(names, [&](const std::string& name) {
                 return absl::EqualsIgnoreCase(name, rule.column);
               })) {
      warn(absent_field(rule.column, source_.name, names));
    }
  }

  // Documents may spell one field in several letter cases, and each becomes a column. A rule that
  // hides the field must hide all of them.
  void hide_other_spellings() {
    for (const ColumnRule& rule : request_.rules.columns) {
      if (!is_hiding(rule)) continue;
      for (Candidate& candidate : candidates_) {
        if (candidate.source != nullptr && !is_hiding(candidate.rule) &&
            absl::EqualsIgnoreCase(candidate.source->name, rule.column)) {
          hide_as_much(candidate.rule, rule);
        }
      }
    }
  }

  void add_to_key(Candidate& candidate) {
    if (std::exchange(candidate.is_key, true)) return;
    key_.push_back(&candidate);
    if (!candidate.rule.skip) return;
    fail({.code = "mapping.key_skipped",
          .summary =
              fmt::format("{} is part of the key, so it cannot be skipped.", label(candidate)),
          .fix = "Remove `skip`, hide it with the hash mask, or choose another `key`."});
  }

  void choose_key() {
    std::vector<std::string> names;
    for (const Candidate& candidate : candidates_) names.push_back(candidate.rule.column);
    bool all_found = true;
    for (const std::string& name : request_.rules.key.empty() ? source_.key : request_.rules.key) {
      if (const std::optional<std::size_t> index = match_name(name, names)) {
        add_to_key(candidates_[*index]);
      } else {
        fail(unknown_column(name, "key", source_.name, names));
        all_found = false;
      }
    }
    const bool has_key = std::ranges::any_of(key_, &Candidate::source);
    mapping_.is_reloaded =
        request_.may_reload && request_.rules.key.empty() && (!has_key || source_.hides_edits);
    mapping_.selection.is_reloaded = mapping_.target.is_reloaded = mapping_.is_reloaded;
    if (all_found && mapping_.selection.needs_key && !has_key && !mapping_.is_reloaded) {
      const std::string table = to_string(source_.name);
      fail({.code = "mapping.no_key",
            .summary = fmt::format("{} has no key, so its rows cannot be told apart.", table),
            .fix = fmt::format("Give it a primary key, or leave it out. Or name columns that "
                               "identify a row in the entity's `key:`, and run ALTER TABLE {} "
                               "REPLICA IDENTITY FULL.",
                               table)});
    }
    for (Candidate& candidate : candidates_) {
      if (request_.shares_table && candidate.source == nullptr) add_to_key(candidate);
    }

    const auto in_key = [&](const std::string& name) {
      return std::ranges::any_of(key_, [&](const Candidate* part) {
        return part->source != nullptr && part->source->name == name;
      });
    };
    mapping_.key_is_enforced = std::ranges::any_of(source_.unique_keys, [&](const auto& unique) {
      return std::ranges::all_of(unique, in_key);
    });
  }

  void match_existing_columns() {
    std::vector<std::string> names;
    for (const TargetTable::Column& column : *listed_) names.push_back(column.name);
    const auto is_claimed_exactly = [&](const std::string& name) {
      return std::ranges::any_of(candidates_, [&](const Candidate& other) {
        return !other.rule.skip && other.wanted_name() == name;
      });
    };
    for (Candidate& candidate : candidates_) {
      const std::optional<std::size_t> index = match_name(candidate.wanted_name(), names);
      if (candidate.rule.skip || !index) continue;
      if (names[*index] != candidate.wanted_name() && is_claimed_exactly(names[*index])) continue;
      candidate.existing = &(*listed_)[*index];
      if (candidate.existing->computed) report_computed(candidate);
    }
  }

  void report_computed(const Candidate& candidate) {
    const std::string summary =
        fmt::format("{} is not written, because {} computes `{}`.", label(candidate),
                    target_label(), candidate.existing->name);
    if (candidate.is_key) {
      fail({.code = "mapping.computed_key",
            .summary = summary,
            .fix = "It is part of the key: make it a plain column, or choose another `key`."});
    } else {
      warn({.code = "mapping.computed_column",
            .summary = summary,
            .fix = "Skip the column if the target's own value is right."});
    }
  }

  void select_columns() {
    std::vector<bool> tested(source_.columns.size());
    try {
      parse_filter(mapping_.where, source_.name, source_.columns).mark_columns(tested);
    } catch (const Error& error) {
      fail(error.problem());
    }
    std::vector<Column> selected;
    for (std::size_t index = 0; index < source_.columns.size(); ++index) {
      Candidate& candidate = candidates_[index];
      if (!candidate.is_key && !candidate.is_written() && !tested[index]) continue;
      candidate.input = selected.size();
      selected.push_back(source_.columns[index]);
    }
    mapping_.selection.columns = source_.columns;
    if (selected.size() < source_.columns.size()) mapping_.selection.columns = std::move(selected);
    if (!has_fields()) return;
    std::vector<std::string>& unselected = mapping_.selection.unselected.emplace();
    for (const Candidate& candidate : candidates_) {
      if (candidate.source != nullptr && !candidate.input) {
        unselected.push_back(candidate.source->name);
      }
    }
  }

  // Nothing if the user named no type, or a wrong one.
  std::optional<TargetType> named_type(const Candidate& candidate, const Type& values) {
    if (!candidate.rule.type) return std::nullopt;
    try {
      return target_.catalog().resolve_type(*candidate.rule.type, values, stop_);
    } catch (const Error& error) {
      if (error.problem().retry == Retry::with_backoff) throw;
      Problem problem = error.problem();
      problem.summary = fmt::format("{}: {}", label(candidate), problem.summary);
      fail(std::move(problem));
      return std::nullopt;
    }
  }

  TargetType target_type(const Candidate& candidate) {
    // With no length, so that the target need not change when a mask or a constant does.
    const Type values =
        candidate.source == nullptr || candidate.rule.mask ? Type{} : candidate.source->type;
    const std::optional<TargetType> named = named_type(candidate, values);
    if (candidate.existing == nullptr)
      return named ? *named : target_.catalog().propose_type(values, stop_);

    const TargetType& actual = candidate.existing->type;
    if (named && named->name != actual.name) {
      warn({.code = "mapping.type_ignored",
            .summary = fmt::format("{} asks for {}, but {} already has it as {}.", label(candidate),
                                   named->name, target_label(), actual.name),
            .fix = "Change the column on the target, or remove `type`."});
    }
    return actual;
  }

  void add_target_column(Candidate& candidate) {
    const ColumnRule& rule = candidate.rule;
    const Column* source = candidate.source;
    const Type values = ruled_type(rule, source != nullptr ? source->type : Type{});
    const bool may_be_null =
        (source != nullptr && source->nullable) || rule.if_unfit == IfUnfit::null;
    MappedColumn column{.name = target_.catalog().place_column(candidate.wanted_name()),
                        .type = target_type(candidate),
                        .nullable = may_be_null && !candidate.is_key,
                        .is_masked = rule.mask.has_value(),
                        .aliases = rule.aliases};
    if (source != nullptr) column.source = source_.columns.share(*source);
    if (candidate.existing != nullptr) {
      column.name = candidate.existing->name;
      column.nullable = candidate.existing->nullable;
    }
    const std::optional<Conversion> conversion = plan_conversion(values, column.type.holds);
    const Type& given = conversion ? conversion->result : values;
    const bool is_as_read = source != nullptr && given == source->type;
    column.value_type = is_as_read ? column.source.share(source->type) : given;

    // Before the table exists, it is not known whether it will take any column. But a target that
    // itself proposes a coarser time type is also responsible for keeping such keys distinct.
    const bool takes_any_column = request_.existing ? listed_ == nullptr : !rule.type;
    for (Check& check :
         check_column({label(candidate), rule, source, column, candidate.is_key, takes_any_column},
                      conversion)) {
      mapping_.checks.push_back(std::move(check));
    }
    candidate.output = mapping_.target.columns.size();
    if (candidate.is_key && rule.constant && conversion) {
      ConversionBuffers buffers;
      const Converted value = convert(*rule.constant, *conversion, IfUnfit::refuse, buffers);
      mapping_.target.scope.push_back({*candidate.output, std::string(value.value)});
    }
    mapping_.target.columns.push_back(std::move(column));
    Mapping::Origin& origin = mapping_.origins.emplace_back(candidate.input);
    if (rule != ColumnRule{rule.column}) origin.rule = rule;
  }

  void place_key() {
    for (const Candidate* part : key_) {
      if (part->input) mapping_.selection.key.push_back(*part->input);
      if (part->output) mapping_.target.key.push_back(*part->output);
    }
    // Constants alone make no key. They still mark the entity's rows.
    if (mapping_.is_reloaded && mapping_.selection.key.empty()) mapping_.target.key.clear();
  }

  void check_names_differ() {
    std::map<std::string_view, const Candidate*> owners;
    for (const Candidate& candidate : candidates_) {
      if (!candidate.output) continue;
      const std::string& name = mapping_.target.columns[*candidate.output].name;
      const auto [owner, fresh] = owners.emplace(name, &candidate);
      if (fresh) continue;
      fail({.code = "mapping.duplicate_column",
            .summary =
                fmt::format("{} and {}{} both go to the column `{}`.", label(*owner->second),
                            candidate.rule.constant ? "the constant " : "", label(candidate), name),
            .fix = "Rename or skip one of them. To replace a column's values, use a fixed mask."});
    }
  }

  void check_existing_columns() {
    TableTarget* const tables = target_.tables();  // A target of events has no statement to offer.
    for (const Candidate& candidate : candidates_) {
      if (!candidate.output || candidate.existing != nullptr) continue;
      const MappedColumn& column = mapping_.target.columns[*candidate.output];
      const Alteration addition{.column = column.name, .type = column.type};
      fail({.code = "mapping.missing_column",
            .summary = fmt::format("{} has no column `{}` for {}.", target_label(), column.name,
                                   label(candidate)),
            .fix = fmt::format(
                "Give the column `skip: true` or another `name`, or add it: {}",
                tables != nullptr ? tables->schema().render(mapping_.target, addition) : ""),
            .column = column.name});
    }
    for (const TargetTable::Column& column : *listed_) {
      if (column.nullable || column.has_default || column.computed) continue;
      if (std::ranges::count(candidates_, &column, &Candidate::existing) > 0) continue;
      fail({.code = "mapping.unfilled_column",
            .summary = fmt::format("Column `{}` of {} is NOT NULL with no default, and nothing "
                                   "from {} goes to it.",
                                   column.name, target_label(), to_string(source_.name)),
            .fix = "Give it a default or allow NULL, or fill it with a `constant` or a column.",
            .column = column.name});
    }
  }

  const MappingRequest& request_;
  const TableSchema& source_;
  Target& target_;
  std::stop_token stop_;
  const std::vector<TargetTable::Column>* listed_ = nullptr;  // The target table's columns.
  std::vector<Candidate> candidates_;  // The source's columns in their order, then the constants.
  std::vector<Candidate*> key_;
  Mapping mapping_;
};

}  // namespace

Mapping build_selection(const MappingRequest& request, Target& target) {
  return MappingBuilder(request, target, {}).build_selection();
}

Mapping build_mapping(const MappingRequest& request, Target& target, Stop stop) {
  return MappingBuilder(request, target, stop).build();
}

}  // namespace rowtide
