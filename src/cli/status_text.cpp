#include "cli/status_text.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <string>

#include "cli/output.h"

namespace rowtide::cli {
namespace {

std::string grouped_count(const Json& digits) {
  return grouped(std::stoull(digits.get<std::string>()));
}

std::string lag_text(const Json& lag) {
  return lag.is_null() ? "lag unknown" : fmt::format("lag {} ms", grouped(lag));
}

// A job's result may have no attention.
std::string attention_text(const Json& status) {
  const Json attention = status.value("attention", Json());
  if (attention.is_null()) return "";
  return fmt::format(" - needs a look: {}",
                     absl::StrReplaceAll(attention.get<std::string>(), {{"_", " "}}));
}

std::string work_text(const Json& entity) {
  if (const Json copy = entity.value("copy", Json()); !copy.is_null()) {
    return fmt::format(", {} of about {} rows", grouped_count(copy.at("rows")),
                       grouped_count(copy.at("rows_expected")));
  }
  // The counts are those of a running process.
  if (entity.at("reason") == "stopped") return "";
  return fmt::format(", {} rows copied, {} changes applied",
                     grouped_count(entity.at("rows_copied")),
                     grouped_count(entity.at("changes_applied")));
}

std::string backlog_text(const Json& entity) {
  if (entity.value("backlog", "0") == "0") return "";
  const Json changes = entity.value("changes_to_apply", Json());
  if (changes.is_null()) return ", with changes to apply";
  return fmt::format(", {} {} to apply", grouped_count(changes),
                     changes == "1" ? "change" : "changes");
}

}  // namespace

void print_summary(const Json& pipeline) {
  std::string line = fmt::format("{}: {}", pipeline.at("name").get<std::string>(),
                                 pipeline.at("health").get<std::string>());
  for (const auto& [state, count] : pipeline.at("counts").items()) {
    if (count != 0)
      line += fmt::format(", {} {}", grouped(count), state == "hold" ? "on hold" : state);
  }
  if (const std::uint64_t waiting = pipeline.at("needs_approval"); waiting > 0) {
    line += fmt::format(", {} waiting for approval", grouped(waiting));
  }
  print_line(fmt::format("{}, {:.0f}/s, {}, journal {} bytes{}", line,
                         pipeline.at("per_second").get<double>(), lag_text(pipeline.at("lag_ms")),
                         grouped_count(pipeline.at("journal_bytes")), attention_text(pipeline)));
  for (const char* key : {"problem", "waiting_for"}) {
    const Json problem = pipeline.value(key, Json());
    if (!problem.is_null()) print_line("  " + describe(problem, "  "));
  }
}

void print_entity(const Json& entity, const Json& common_problem) {
  std::string line =
      fmt::format("  {}: {}", entity_label(entity), entity.at("state").get<std::string>());
  if (!entity.at("reason").is_null()) line += " (" + entity.at("reason").get<std::string>() + ')';
  line += work_text(entity) + backlog_text(entity);
  if (entity.contains("lag_ms")) line += ", " + lag_text(entity.at("lag_ms"));
  if (entity.at("quarantined") != "0") {
    line += fmt::format(", {} in quarantine", grouped_count(entity.at("quarantined")));
  }
  if (is_out_of_step(entity)) line += ", out of step";
  print_line(line + attention_text(entity));
  Json problem = entity.at("problem");
  // What an entity waits for is the first of its warnings.
  if (problem.is_null() && entity.value("attention", Json()) == "waiting") {
    problem = entity.at("warnings").at(0);
  }
  if (!problem.is_null() && problem != common_problem)
    print_line("    " + describe(problem, "    "));
}

void print_status(const Json& pipeline) {
  print_summary(pipeline);
  for (const bool needs_look : {false, true}) {
    for (const Json& entity : pipeline.at("entities")) {
      if (entity.value("attention", Json()).is_null() == needs_look) continue;
      print_entity(entity, pipeline.at("problem"));
    }
  }
}

}  // namespace rowtide::cli
