#include "hub/pipelines/templates.h"

#include <absl/strings/str_replace.h>

#include "config/variables.h"

namespace rowtide::supervisor {

std::string literal(const std::string& value) {
  return absl::StrReplaceAll(value, {{"${", "$${"}});
}

std::string reference_to(const std::string& name) { return "${" + name + '}'; }

std::optional<std::string> sole_variable(std::string_view text) {
  if (!text.starts_with("${") || text.find('}') != text.size() - 1) return std::nullopt;
  return std::string(text.substr(2, text.size() - 3));
}

std::vector<std::string> variables_in(std::string_view text) {
  std::vector<std::string> names;
  expand_variables(text, {.variable = [&](const std::string& name) {
                     names.push_back(name);
                     return std::string();
                   }});
  return names;
}

std::string substitute(std::string_view text, const Variables& given,
                       std::string (*decode)(std::string_view)) {
  // No valid text holds a zero byte, so one can mark where a variable stands.
  const std::string mark(1, '\0');
  const auto value_of = [&](const std::string& name) {
    return given.contains(name) ? given.at(name) : mark + '{' + name + '}';
  };
  return absl::StrReplaceAll(expand_variables(text, {.variable = value_of}, decode),
                             {{"${", "$${"}, {mark, "$"}});
}

}  // namespace rowtide::supervisor
