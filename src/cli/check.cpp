// The commands that change nothing and say what a run would meet: `check` and `plan`.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cli/commands.h"
#include "cli/grouping.h"
#include "cli/holds.h"
#include "cli/output.h"
#include "engine/pipeline/preflight.h"

namespace rowtide::cli {
namespace {

Preflight preflight_of(const Invocation& invocation, const Systems& systems, Until until) {
  const Purpose purpose = until == Until::copied ? Purpose::copy_only : Purpose::follow;
  return run_preflight(invocation.config, systems, invocation.state, purpose, invocation.stop);
}

std::set<std::string> tables_of(const Preflight& preflight) {
  std::set<std::string> tables;
  for (const auto& plan : preflight.entities) tables.insert(plan.entity.stream());
  return tables;
}

void print_totals(const Json& checks) {
  const auto having = [&](std::string_view outcome) {
    return std::ranges::count_if(checks,
                                 [&](const Json& check) { return check.at("outcome") == outcome; });
  };
  print_line(fmt::format("\nChecks: {}. Failed: {}. Warnings: {}.", checks.size(), having("failed"),
                         having("warning")));
}

void print_statements(std::string_view title, const Json& statements) {
  if (!statements.empty()) print_line(fmt::format("  {}:", title));
  for (const Json& statement : statements) {
    print_line("    " + absl::StrReplaceAll(statement.get<std::string>(), {{"\n", "\n    "}}));
  }
}

void print_columns(const Json& columns) {
  const auto source_side = [](const Json& column) -> std::string {
    if (column.at("source").is_null()) return "(constant)";
    return column.at("source").get<std::string>() + ' ' +
           column.at("source_type").get<std::string>();
  };
  std::size_t width = 0;
  for (const Json& column : columns) width = std::max(width, source_side(column).size());
  for (const Json& column : columns) {
    print_line(fmt::format("    {:{}}  ->  {} {}", source_side(column), width,
                           column.at("name").get<std::string>(),
                           column.at("type").get<std::string>()));
  }
}

void print_plan(const Json& result) {
  print_line("source");
  print_statements("Runs", result.at("source").at("statements"));
  for (const Json& entity : result.at("entities")) {
    print_line('\n' + entity_label(entity));
    if (!entity.at("columns").empty()) {
      print_line("  Key: " + absl::StrJoin(entity.at("key").get<std::vector<std::string>>(), ", "));
      print_line("  Columns:");
      print_columns(entity.at("columns"));
    }
    for (const auto& [name, text] : entity.at("notes").items()) {
      print_line(fmt::format("  {}: {}", name, text.get<std::string>()));
    }
    print_statements("Runs", entity.at("ddl"));
    print_statements("Needs", entity.at("grants"));
  }
}

// The entities' warnings, and every failure.
void print_problems(Preflight preflight) {
  for (auto& system : preflight.systems) {
    std::erase_if(system.checks,
                  [](const Check& check) { return check.outcome != Check::Outcome::failed; });
  }
  for (auto& plan : preflight.entities) {
    std::erase_if(plan.checks,
                  [](const Check& check) { return check.outcome == Check::Outcome::passed; });
  }
  print_checks(supervisor::checks_of(preflight), tables_of(preflight));
}

}  // namespace

Exit check(const Invocation& invocation, Until until) {
  const Systems systems(invocation.config);
  Preflight preflight = preflight_of(invocation, systems, until);
  if (preflight.needs) {
    for (Problem& idle :
         idle_holds(invocation.config, invocation.state, invocation.context, invocation.stop)) {
      preflight.systems.front().checks.push_back(
          Check::warning("no other slot is left idle", std::move(idle)));
    }
  }
  const Json checks = supervisor::checks_of(preflight);

  const bool ok = preflight.failures().empty();
  if (invocation.json) {
    print_json({{"ok", ok}, {"checks", checks}});
  } else {
    print_checks(checks, tables_of(preflight));
    print_totals(checks);
  }
  return ok ? Exit::done : Exit::failed;
}

Exit plan(const Invocation& invocation, Until until) {
  const Systems systems(invocation.config);
  Preflight preflight = preflight_of(invocation, systems, until);
  std::vector<Problem> problems;
  for (const Preflight::Subject& system : preflight.systems) {
    std::ranges::move(problems_with(Check::Outcome::failed, system.checks),
                      std::back_inserter(problems));
  }
  const auto statements = preflight.needs
                              ? systems.source().log().plan(*preflight.needs, invocation.stop)
                              : std::vector<std::string>{};
  const bool ok = preflight.failures().empty();
  Json result = {{"ok", ok},
                 {"source", {{"statements", statements}}},
                 {"problems", problems},
                 {"entities", Json::array()}};
  for (const auto& entity : preflight.entities)
    result["entities"].push_back(supervisor::plan_of(entity));

  if (invocation.json) {
    print_json(result);
  } else {
    print_plan(result);
    print_problems(std::move(preflight));
  }
  return ok ? Exit::done : Exit::failed;
}

}  // namespace rowtide::cli
