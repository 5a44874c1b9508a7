#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/requests.h"

namespace rowtide::cli {
namespace {

void print_comparison(const Json& entity) {
  if (!entity.at("problem").is_null()) {
    print_line(entity_label(entity) + ": not compared\n  " + describe(entity.at("problem"), "  "));
    return;
  }
  std::string line = fmt::format("{}: {} rows", entity_label(entity), grouped(entity.at("rows")));
  for (const char* count : {"missing", "extra", "different", "repaired"}) {
    if (entity.at(count) != 0) line += fmt::format(", {} {}", grouped(entity.at(count)), count);
  }
  print_line(entity.at("samples").empty() ? line + ", equal" : line);
  for (const Json& sample : entity.at("samples")) {
    const std::vector<std::string> columns = sample.at("columns");
    print_line(fmt::format("  {:9}  {}{}{}", sample.at("kind").get<std::string>(),
                           sample.at("key").get<std::string>(), columns.empty() ? "" : "  in ",
                           absl::StrJoin(columns, ", ")));
  }
}

}  // namespace

Exit verify(const Invocation& invocation, bool repair) {
  const Json result = request(invocation, repair ? "repair" : "verify");
  const bool ok = result.at("ok");
  if (invocation.json) {
    print_json(result);
  } else {
    for (const Json& entity : result.at("entities")) print_comparison(entity);
    if (!ok && !result.at("running").get<bool>()) {
      print_line("The pipeline is not running, so changes that it has yet to apply count too.");
    }
  }
  return ok ? Exit::done : Exit::failed;
}

}  // namespace rowtide::cli
