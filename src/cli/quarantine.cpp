#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/requests.h"
#include "engine/pipeline/operations.h"

namespace rowtide::cli {

Exit quarantine(const Invocation& invocation, QuarantineAction action) {
  const std::vector<TableName> tables = parse_tables(invocation.tables);
  std::vector<QuarantineEntry> parked;
  if (invocation.state.has_store()) {
    if (action != QuarantineAction::list) {
      request(invocation, action == QuarantineAction::retry ? "retry" : "discard");
    }
    parked = list_quarantine(invocation.state.store(), tables);
  }

  Json rows = Json::array();
  for (const auto& [table, target, row] : parked) {
    rows.push_back({{"table", to_string(table)},
                    {"target", target},
                    {"key", row.label},
                    {"column", row.problem.column.empty() ? Json() : Json(row.problem.column)},
                    {"problem", row.problem}});
    if (!invocation.json) print_line(fmt::format("{}: {}", target, describe(row.problem, "")));
  }
  if (invocation.json) {
    print_json({{"ok", true}, {"rows", rows}});
  } else {
    print_line(fmt::format("Rows in quarantine: {}.", parked.size()));
  }
  return action == QuarantineAction::retry && !parked.empty() ? Exit::quarantined : Exit::done;
}

}  // namespace rowtide::cli
