#include "mapping/names.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/nearest.h"

namespace rowtide {
namespace {

auto in_any_case(std::string_view typed) {
  return [typed](const std::string& name) {
    return absl::EqualsIgnoreCase(name, {typed.data(), typed.size()});
  };
}

}  // namespace

std::optional<std::size_t> match_name(std::string_view typed, std::span<const std::string> names) {
  auto found = std::ranges::find(names, typed);
  if (found == names.end()) {
    if (typed.size() > 2 && typed.starts_with('"') && typed.ends_with('"')) {
      const std::string inner(typed.substr(1, typed.size() - 2));
      found = std::ranges::find(names, absl::StrReplaceAll(inner, {{"\"\"", "\""}}));
    } else if (std::ranges::count_if(names, in_any_case(typed)) == 1) {
      found = std::ranges::find_if(names, in_any_case(typed));
    }
  }
  if (found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> column_names(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

Problem unknown_column(std::string_view typed, std::string_view used_in, const TableName& table,
                       std::span<const std::string> names) {
  const bool ambiguous = std::ranges::count_if(names, in_any_case(typed)) > 1;
  return {.code = "mapping.unknown_column",
          .summary = fmt::format("`{}` names the column `{}`, which {} does not have.", used_in,
                                 typed, to_string(table)),
          .cause = ambiguous ? "Several columns differ from it only in letter case." : "",
          .fix = did_you_mean(typed, names, "Name a column that it has, or remove that.")};
}

Problem absent_field(std::string_view typed, const TableName& table,
                     std::span<const std::string> names) {
  return {.code = "mapping.absent_field",
          .summary = fmt::format("`columns` names the field `{}`, which has not been seen in {}. "
                                 "The rule applies once a document has it.",
                                 typed, to_string(table)),
          .fix = did_you_mean(typed, names, "Check its spelling.")};
}

}  // namespace rowtide
