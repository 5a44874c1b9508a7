#include "clients/mysql/grants.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// Removes a quoted name, a bare name or * from the start of `text`, and returns it. * gives an
// empty name.
std::string take_name(std::string_view& text) {
  if (!text.starts_with('`')) {
    const std::string_view bare = text.substr(0, text.find_first_of(". "));
    text.remove_prefix(bare.size());
    return bare == "*" ? "" : std::string(bare);
  }
  std::string name;
  for (text.remove_prefix(1); !text.empty(); text.remove_prefix(1)) {
    if (text.front() == '`') {
      text.remove_prefix(1);
      if (!text.starts_with('`')) break;
    }
    name += text.front();
  }
  return name;
}

// A grant on some columns counts as one on the table: the server will say if it falls short.
std::optional<Need> parse_grant(std::string_view line) {
  constexpr std::string_view verb = "GRANT ";
  constexpr std::string_view on = " ON ";
  const std::size_t end = line.find(on);
  if (!line.starts_with(verb) || end == std::string_view::npos) return std::nullopt;
  Need grant;
  const std::string privileges(line.substr(verb.size(), end - verb.size()));
  for (const auto privilege : absl::StrSplit(privileges, ',')) {
    grant.privileges.emplace_back(
        absl::StripAsciiWhitespace(privilege.substr(0, privilege.find('('))));
  }
  line.remove_prefix(end + on.size());
  grant.on.schema = take_name(line);
  if (!line.starts_with('.')) return std::nullopt;
  line.remove_prefix(1);
  grant.on.name = take_name(line);
  return grant;
}

bool is_like(const std::string& name, std::string_view pattern) {
  std::string glob;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%' || pattern[at] == '_') {
      glob += pattern[at] == '%' ? '*' : '?';
      continue;
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    glob.append(1, '\\').append(1, pattern[at]);
  }
  return fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

bool reaches(const TableName& granted, const TableName& wanted) {
  if (granted.name.empty()) return granted.schema.empty() || is_like(wanted.schema, granted.schema);
  return absl::EqualsIgnoreCase(granted.schema, wanted.schema) &&
         absl::EqualsIgnoreCase(granted.name, wanted.name);
}

}  // namespace

std::string Need::grant_to(const std::string& account) const {
  return fmt::format("GRANT {} ON {}.{} TO {}", sql::list(privileges), quote(on.schema),
                     on.name.empty() ? "*" : quote(on.name), account);
}

Grants::Grants(std::span<const std::string> lines) {
  for (const std::string& line : lines) {
    if (std::optional<Need> grant = parse_grant(line)) granted_.push_back(std::move(*grant));
  }
}

Grants Grants::of(Connection& connection, Stop stop) {
  std::vector<std::string> lines;
  connection.visit(
      "SHOW GRANTS", [&](Row row) { lines.emplace_back(row[0].value()); }, stop);
  return Grants(lines);
}

Need Grants::lacking(Need need) const {
  for (const Need& grant : granted_) {
    if (!reaches(grant.on, need.on)) continue;
    std::erase_if(need.privileges, [&](const std::string& wanted) {
      return std::ranges::any_of(grant.privileges, [&](const std::string& given) {
        return given == wanted || given == "ALL" || given == "ALL PRIVILEGES";
      });
    });
  }
  return need;
}

}  // namespace rowtide::mysql
