#include "formats/debezium/rules.h"

#include <fmt/core.h>

#include "base/problem.h"

namespace rowtide::debezium {
namespace {

// Never quotes the rule, which may hold a salt.
Error bad_rule(std::string_view setting, std::string_view form) {
  return Error({.code = "config.bad_value",
                .summary = fmt::format("A rule in `{}` is not valid.", setting),
                .fix = fmt::format("Write each as PATTERN => {}.", form)});
}

}  // namespace

Rules::Rules(std::string_view setting, const std::vector<std::string>& items,
             Pattern::Case letter_case)
    : setting_(setting) {
  constexpr std::string_view arrow = " => ";
  for (const std::string& item : items) {
    if (item.empty()) continue;
    const std::size_t at = item.find(arrow);
    if (at == std::string::npos) throw bad_rule(setting, "VALUE, with a space on each side of =>");
    rules_.push_back({Pattern(item.substr(0, at), letter_case), item.substr(at + arrow.size())});
  }
}

std::optional<std::string> Rules::argument_for(std::string_view name) const {
  for (const Rule& rule : rules_) {
    if (rule.pattern.matches(name)) return rule.argument;
  }
  return std::nullopt;
}

std::string Rules::rewritten(std::string name) const {
  for (const Rule& rule : rules_) name = rule.pattern.replaced(name, rule.argument).value_or(name);
  return name;
}

void Rules::require(const std::string& pattern, std::string_view form) const {
  const Pattern allowed(pattern, Pattern::Case::exact);
  for (const Rule& rule : rules_) {
    if (!allowed.matches(rule.argument)) throw bad_rule(setting_, form);
  }
}

}  // namespace rowtide::debezium
