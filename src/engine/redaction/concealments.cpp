#include "engine/redaction/concealments.h"

#include <algorithm>

#include "mapping/filter_tokens.h"
#include "mapping/hiding.h"
#include "mapping/mask.h"
#include "mapping/names.h"
#include "sdk/event_target.h"

namespace rowtide {
namespace {

Concealer concealer_of(const Entity& entity) {
  const EventTarget* events = entity.target->events();
  return events == nullptr ? Concealer() : events->event_traits().concealer;
}

}  // namespace

bool may_conceal(const Entity& entity) {
  return std::ranges::any_of(entity.config.rules.columns, is_hiding) || concealer_of(entity);
}

std::optional<Concealment> concealment_of(const Entity& entity, const Column& column,
                                          const ColumnRule& rule,
                                          std::span<const SavedSchema::FormerName> former_names) {
  if (rule.skip) return Concealment{};
  std::optional<Concealment> by_target;
  if (const Concealer concealer = concealer_of(entity)) {
    std::vector<ColumnName> names = rule.aliases;
    for (const SavedSchema::FormerName& former : former_names) {
      if (former.source_id == column.id) names.push_back({entity.config.table, former.name});
    }
    by_target = concealer({entity.config.table, column, rule.name.value_or(column.name), names});
  }
  if (by_target && by_target->mask.empty()) return by_target;
  if (rule.mask) {
    return Concealment{mask_name(*rule.mask),
                       [mask = *rule.mask](std::string_view value, std::string& buffer) {
                         return apply_mask(mask, value, buffer);
                       }};
  }
  // The target masks the converted value, which capture cannot compute from the logged one.
  if (!by_target || rule.type) return std::nullopt;
  by_target->mask = mask_digest(by_target->mask);
  return by_target;
}

std::string mask_of_input(const Entity& entity, const Mapping& mapping, std::size_t input,
                          std::span<const SavedSchema::FormerName> former_names) {
  const auto origin = std::ranges::find(mapping.origins, input, &Mapping::Origin::input);
  const Column& column = mapping.selection.columns[input];
  if (origin == mapping.origins.end() || std::ranges::count(mapping.selection.key, input) > 0 ||
      is_tested(mapping.where, column.name)) {
    return {};
  }
  return concealment_of(entity, column, *origin->rule, former_names).value_or(Concealment{}).mask;
}

bool is_tested(const std::string& where, const std::string& column) {
  const auto names_it = [&](const FilterToken& token) {
    return token.form == FilterToken::Form::name && match_name(token.text, {&column, 1});
  };
  try {
    return std::ranges::any_of(tokenize_filter(where), names_it);
  } catch (const Error&) {
    return false;  // The entity cannot run with this filter, and reports that itself.
  }
}

Layout source_layout(const Layout& layout) {
  Layout logged;
  for (const LayoutColumn& column : layout) {
    if (!logged.empty() && logged.back().name == column.name) continue;
    logged.push_back({column.name, column.type_tag, column.in_identity});
    if (column.redaction == Redaction::without_fields) break;
  }
  return logged;
}

std::optional<std::size_t> place_of_values(const Layout& layout, const std::string& name,
                                           const std::string& mask) {
  const auto found = std::ranges::find_if(layout, [&](const LayoutColumn& column) {
    return column.name == name && (column.redaction == Redaction::none ||
                                   (column.redaction == Redaction::masked && column.mask == mask));
  });
  if (found == layout.end()) return std::nullopt;
  return static_cast<std::size_t>(found - layout.begin());
}

}  // namespace rowtide
