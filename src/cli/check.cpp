#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "engine/pipeline/preflight.h"

namespace rowtide::cli {
namespace {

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

}  // namespace

Exit check(const Invocation& invocation, Until until) {
  const Systems systems(invocation.config);
  const Preflight preflight =
      run_preflight(invocation.config, systems, invocation.state,
                    until == Until::copied ? Purpose::copy_only : Purpose::follow, invocation.stop);
  const Json checks = supervisor::checks_of(preflight);

  const bool ok = preflight.failures().empty();
  if (invocation.json) {
    print_json({{"ok", ok}, {"checks", checks}});
  } else {
    print_checks(checks);
  }
  return ok ? Exit::done : Exit::failed;
}

}  // namespace rowtide::cli
