#include "cli/grouping.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "cli/output.h"
#include "cli/terminal.h"

namespace rowtide::cli {
namespace {

// So many of a kind are each shown whole.
constexpr std::size_t few = 3;

// The table that the text begins or ends with, or nothing.
std::string table_in(const std::string& text, const std::set<std::string>& tables) {
  for (auto space = text.find(' '); space != std::string::npos; space = text.find(' ', space + 1)) {
    for (const std::string& part : {text.substr(0, space), text.substr(space + 1)}) {
      if (tables.contains(part)) return part;
    }
  }
  return "";
}

// Checks that differ only in their table or column.
struct Kind {
  std::string subject;  // A system, or "entities".
  std::string name;     // With no table in it.
  std::vector<const Json*> checks;
  std::vector<std::string> tables;
};

// The codes that come with only a few causes, such as one for each type of column. Each of those is
// then a kind of its own.
std::set<std::string> codes_with_few_causes(const Json& checks) {
  constexpr std::size_t most_causes = 8;
  std::map<std::string, std::set<std::string>> causes;
  std::map<std::string, std::size_t> counts;
  for (const Json& check : checks) {
    const Json& problem = check.at("problem");
    if (problem.is_null()) continue;
    causes[problem.at("code")].insert(problem.at("cause").get<std::string>());
    ++counts[problem.at("code")];
  }
  std::set<std::string> codes;
  for (const auto& [code, its] : causes) {
    if (its.size() <= most_causes && its.size() < counts.at(code)) codes.insert(code);
  }
  return codes;
}

std::vector<Kind> kinds_of(const Json& checks, std::string_view outcome,
                           const std::set<std::string>& tables) {
  std::vector<Kind> kinds;
  std::map<std::string, std::size_t> places;
  const std::set<std::string> split_by_cause = codes_with_few_causes(checks);
  for (const Json& check : checks) {
    if (check.at("outcome") != outcome) continue;
    const std::string subject = check.at("subject");
    std::string name = check.at("name");
    const bool is_of_entity = subject.contains(" -> ");
    const std::string table =
        is_of_entity ? subject.substr(0, subject.rfind(" -> ")) : table_in(name, tables);
    if (!table.empty()) name = absl::StrReplaceAll(name, {{table, "each table"}});
    std::string code = outcome == "passed" ? "" : check.at("problem").at("code");
    if (split_by_cause.contains(code)) code += check.at("problem").at("cause").get<std::string>();
    // The name of an entity's problem may hold a column. What has no table does not repeat.
    const std::string key = table.empty()  ? std::to_string(kinds.size())
                            : is_of_entity ? (code.empty() ? name : code)
                                           : fmt::format("{} {} {}", subject, name, code);
    const auto [place, is_new] = places.try_emplace(key, kinds.size());
    if (is_new) kinds.push_back({is_of_entity ? "entities" : subject, name});
    Kind& kind = kinds[place->second];
    kind.checks.push_back(&check);
    if (kind.tables.empty() || kind.tables.back() != table) kind.tables.push_back(table);
  }
  return kinds;
}

// Prints each subject once above its checks.
class CheckPrinter {
 public:
  void print(const Kind& kind, std::string_view outcome) {
    if (kind.checks.size() <= few || terminal::is_verbose()) {
      for (const Json* check : kind.checks) print_one(*check, outcome);
    } else if (outcome == "passed") {
      print_heading(kind.subject, outcome,
                    fmt::format("{} ({} checks)", kind.name, grouped(kind.checks.size())));
    } else {
      print_one(*kind.checks.front(), outcome);
      // Every table that fails needs something done.
      const std::size_t named =
          outcome == "failed" ? kind.tables.size() : std::min(kind.tables.size(), few);
      const std::size_t unnamed = kind.tables.size() - named;
      print_line(fmt::format("{}And {} more like it, in {}{}. --verbose shows each.", indent,
                             grouped(kind.checks.size() - 1),
                             absl::StrJoin(std::span(kind.tables).first(named), ", "),
                             unnamed == 0 ? "" : fmt::format(" and {} more", grouped(unnamed))));
    }
  }

 private:
  static constexpr std::string_view indent = "          ";

  void print_one(const Json& check, std::string_view outcome) {
    const std::string name = check.at("name");
    const std::string problem = outcome == "passed" ? "" : describe(check.at("problem"), indent);
    print_heading(check.at("subject"), outcome, name);
    if (!problem.empty()) print_line(std::string(indent) + problem);
  }

  void print_heading(const std::string& subject, std::string_view outcome, std::string_view name) {
    if (std::exchange(subject_, subject) != subject) print_line(subject);
    print_line(fmt::format("  {:8}{}", outcome, name));
  }

  std::string subject_;
};

}  // namespace

void print_checks(const Json& checks, const std::set<std::string>& tables) {
  for (const std::string_view outcome : {"passed", "warning", "failed"}) {
    const std::vector<Kind> kinds = kinds_of(checks, outcome, tables);
    if (outcome != "passed" && !kinds.empty()) print_line("");
    CheckPrinter printer;
    for (const Kind& kind : kinds) printer.print(kind, outcome);
  }
}

std::vector<Problem> without_repeats(std::span<const Problem> problems) {
  std::vector<Problem> kept;
  std::map<std::string, std::size_t> counts;
  for (const Problem& problem : problems) {
    // Each fault of a file is at a line of its own, and needs its own edit.
    const bool is_kept = problem.code.starts_with("config.") || terminal::is_verbose();
    if (is_kept || ++counts[problem.code] <= few) kept.push_back(problem);
  }
  for (const auto& [code, count] : counts) {
    if (count <= few) continue;
    const auto last = std::ranges::find(kept.rbegin(), kept.rend(), code, &Problem::code);
    kept.insert(last.base(),
                {.code = code,
                 .summary = fmt::format("And {} more of this kind.", grouped(count - few)),
                 .fix = "`rowtide check` names their tables, and --verbose shows each."});
  }
  return kept;
}

}  // namespace rowtide::cli
