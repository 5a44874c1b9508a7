#include <algorithm>

#include "mapping/filter_tokens.h"
#include "mapping/mapping.h"
#include "mapping/mask.h"
#include "model/packing.h"

namespace rowtide {
namespace {

void pack_optional(std::string& out, const std::optional<std::string>& text) {
  pack_cell(out, text ? Cell(*text) : Cell::null());
}

std::string packed_rule(ColumnRule rule) {
  if (rule.skip) rule = {.column = rule.column, .skip = true};
  if (rule.name == rule.column) rule.name.reset();
  std::string out;
  pack_string(out, rule.column);
  pack_number(out, rule.skip ? 1 : 0);
  pack_optional(out, rule.name);
  pack_optional(out, rule.type);
  pack_optional(out, rule.constant);
  pack_number(out, static_cast<std::uint64_t>(rule.if_unfit));
  if (rule.mask) {
    pack_number(out, static_cast<std::uint64_t>(rule.mask->method));
    pack_string(out, rule.mask->text);
    pack_number(out, static_cast<std::uint64_t>(rule.mask->length));
  }
  return out;
}

// Packs the tokens, so that spacing and the case of keywords do not change the fingerprint.
std::string packed_filter(const std::string& where) {
  std::string out;
  try {
    for (const FilterToken& token : tokenize_filter(where)) {
      pack_number(out, static_cast<std::uint64_t>(token.form));
      pack_string(out, token.text);
    }
  } catch (const Error&) {
    return where;  // build_mapping() reports it.
  }
  return out;
}

}  // namespace

// Table settings are left to TargetPlan::fingerprint: only their connector knows which ones matter.
std::string fingerprint(const MappingRules& rules) {
  std::string out;
  pack_string(out, rules.to.schema);
  pack_string(out, rules.to.name);
  pack_string(out, packed_filter(rules.where));
  pack_number(out, rules.key.size());
  for (const std::string& name : rules.key) pack_string(out, name);

  std::vector<std::string> columns;
  for (const ColumnRule& rule : rules.columns) {
    std::string packed = packed_rule(rule);
    if (packed != packed_rule({.column = rule.column})) columns.push_back(std::move(packed));
  }
  std::ranges::sort(columns);
  for (const std::string& column : columns) pack_string(out, column);

  std::string digest;
  return std::string(apply_mask({.method = Mask::Method::hash}, out, digest));
}

}  // namespace rowtide
