// The commands that change nothing and say what a run would meet: `check` and `plan`.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "engine/pipeline/preflight.h"

namespace rowtide::cli {
namespace {

Preflight preflight_of(const Invocation& invocation, const Systems& systems, Until until) {
  const Purpose purpose = until == Until::copied ? Purpose::copy_only : Purpose::follow;
  return run_preflight(invocation.config, systems, invocation.state, purpose, invocation.stop);
}

void print_checks(const Json& checks) {
  std::string subject;
  std::size_t failed = 0;
  std::size_t warnings = 0;
  for (const Json& check : checks) {
    if (check.at("subject") != subject) print_line(subject = check.at("subject"));
    const std::string outcome = check.at("outcome");
    failed += outcome == "failed" ? 1U : 0U;
    warnings += outcome == "warning" ? 1U : 0U;
    print_line(fmt::format("  {:8}{}", outcome, check.at("name").get<std::string>()));
    const std::string indent(10, ' ');
    if (outcome != "passed") print_line(indent + describe(check.at("problem"), indent));
  }
  print_line(
      fmt::format("\nChecks: {}. Failed: {}. Warnings: {}.", checks.size(), failed, warnings));
}

void print_statements(std::string_view title, const Json& statements) {
  if (!statements.empty()) print_line(fmt::format("  {}:", title));
  for (const Json& statement : statements) {
    print_line("    " + absl::StrReplaceAll(statement.get<std::string>(), {{"\n", "\n    "}}));
  }
}

void print_problems(std::string_view label, const Json& problems) {
  for (const Json& problem : problems) {
    print_line(fmt::format("  {}: {}", label, describe(problem, "  ")));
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
  print_problems("Error", result.at("problems"));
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
    print_problems("Warning", entity.at("warnings"));
    print_problems("Error", entity.at("errors"));
  }
}

}  // namespace

Exit check(const Invocation& invocation, Until until) {
  const Systems systems(invocation.config);
  const Preflight preflight = preflight_of(invocation, systems, until);
  const Json checks = supervisor::checks_of(preflight);

  const bool ok = preflight.failures().empty();
  invocation.json ? print_json({{"ok", ok}, {"checks", checks}}) : print_checks(checks);
  return ok ? Exit::done : Exit::failed;
}

Exit plan(const Invocation& invocation, Until until) {
  const Systems systems(invocation.config);
  const Preflight preflight = preflight_of(invocation, systems, until);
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

  invocation.json ? print_json(result) : print_plan(result);
  return ok ? Exit::done : Exit::failed;
}

}  // namespace rowtide::cli
