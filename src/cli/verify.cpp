#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <cstdint>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/requests.h"

namespace rowtide::cli {
namespace {

std::uint64_t count_differences(const Json& entity) {
  std::uint64_t count = 0;
  for (const char* key : {"missing", "extra", "different"})
    count += entity.at(key).get<std::uint64_t>();
  return count;
}

void print_comparison(const Json& entity) {
  if (!entity.at("problem").is_null()) {
    print_line(entity_label(entity) + ": not compared\n  " + describe(entity.at("problem"), "  "));
    return;
  }
  std::string line = fmt::format("{}: {} rows", entity_label(entity), grouped(entity.at("rows")));
  for (const char* count : {"missing", "extra", "different", "repaired"}) {
    if (entity.at(count) != 0) line += fmt::format(", {} {}", grouped(entity.at(count)), count);
  }
  if (count_differences(entity) == 0) line += ", equal";
  if (entity.at("quarantined") != 0) {
    line += fmt::format(", {} in quarantine", grouped(entity.at("quarantined")));
  }
  print_line(line);
  const Json& unrepaired = entity.at("unrepaired");
  for (const Json& sample : entity.at("samples")) {
    const std::vector<std::string> columns = sample.at("columns");
    print_line(fmt::format(
        "  {:9}  {}{}{}{}", sample.at("kind").get<std::string>(),
        sample.at("key").get<std::string>(), columns.empty() ? "" : "  in ",
        absl::StrJoin(columns, ", "),
        unrepaired.is_null() || sample.at("is_repaired") == true ? "" : "  (not repaired)"));
  }
  if (!unrepaired.is_null()) print_line("  " + describe(unrepaired, "  "));
}

// Counts the entities by how they ended, and sums their rows.
Json total_of(const Json& entities) {
  Json total = {{"entities", entities.size()}};
  const auto add = [&](const char* key, std::uint64_t count) {
    total[key] = total.value(key, std::uint64_t{0}) + count;
  };
  for (const char* key : {"equal", "differing", "not_compared"}) add(key, 0);
  for (const char* key : {"rows", "missing", "extra", "different", "repaired", "quarantined"}) {
    add(key, 0);
    for (const Json& entity : entities) add(key, entity.at(key));
  }
  for (const Json& entity : entities) {
    const bool is_equal = entity.at("repaired") == count_differences(entity);
    add(!entity.at("problem").is_null() ? "not_compared" : is_equal ? "equal" : "differing", 1);
  }
  return total;
}

void print_total(const Json& total) {
  const auto add = [&](std::string& line, const char* key, std::string_view words) {
    if (total.at(key) != 0) line += fmt::format(", {} {}", grouped(total.at(key)), words);
  };
  std::string line =
      fmt::format("Total: {} of {} {} equal", grouped(total.at("equal")),
                  grouped(total.at("entities")), total.at("entities") == 1 ? "table" : "tables");
  add(line, "differing", "with differences");
  add(line, "not_compared", "not compared");
  line += fmt::format("; {} rows", grouped(total.at("rows")));
  for (const char* key : {"missing", "extra", "different", "repaired"}) add(line, key, key);
  add(line, "quarantined", "in quarantine");
  print_line(line + '.');
}

}  // namespace

Exit verify(const Invocation& invocation, bool repair) {
  Json result = request(invocation, repair ? "repair" : "verify");
  result["total"] = total_of(result.at("entities"));
  const bool ok = result.at("ok");
  if (invocation.json) {
    print_json(result);
  } else {
    for (const Json& entity : result.at("entities")) print_comparison(entity);
    if (!ok && !result.at("running").get<bool>()) {
      print_line("The pipeline is not running, so changes that it has yet to apply count too.");
    }
    print_total(result.at("total"));
  }
  return ok ? Exit::done : Exit::failed;
}

}  // namespace rowtide::cli
