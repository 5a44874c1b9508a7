#include "hub/pipelines/reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/lane/documents.h"
#include "engine/schema/evolution.h"

namespace rowtide {

void to_json(Json& out, const EntityStatus& status) {
  const bool holds = status.state == EntityStatus::State::hold;
  const Attention attention = std::max(status.attention, attention_of(status));
  out = {{"table", to_string(status.table)},
         {"target", status.target},
         {"to", to_string(status.to)},
         {"state", to_string(status.state)},
         {"reason", holds ? Json(to_string(status.reason)) : Json()},
         {"attention", attention == Attention::none ? Json() : Json(to_string(attention))},
         {"lag_ms", status.lag ? Json(status.lag->count()) : Json()},
         {"rows_copied", status.rows_copied},
         {"changes_applied", status.changes_applied},
         {"conflicts", status.conflicts},
         {"quarantined", status.quarantined},
         {"adjusted", status.adjusted},
         {"resync_reason", status.resync_reason.empty() ? Json() : Json(status.resync_reason)},
         {"in_step", status.is_in_step ? Json(*status.is_in_step) : Json()},
         {"problem", status.problem ? Json(*status.problem) : Json()},
         {"warnings", status.warnings}};
}

}  // namespace rowtide

namespace rowtide::supervisor {
namespace {

Problem not_repaired(const Entity& entity, const Differences& found) {
  Problem problem{.code = "verify.not_repaired",
                  .summary = fmt::format("{} of {} could not be repaired.",
                                         counted(found.remaining(), "row"), entity.stream())};
  if (found.refused > 0) {
    problem.cause = fmt::format("The target refused {}, now in quarantine. ", found.refused);
    problem.fix = "Read the reasons in the quarantine, mend the cause, and retry. ";
  }
  if (found.remaining() > found.refused) {
    problem.cause += fmt::format("{} still differed when read back after the repair.",
                                 found.remaining() - found.refused);
    problem.fix +=
        "Look for a trigger, rule or policy that cancels or alters writes to the target table, and "
        "for a key that the target cannot hold.";
  }
  for (std::string* text : {&problem.cause, &problem.fix}) {
    if (text->ends_with(' ')) text->pop_back();
  }
  return problem;
}

}  // namespace

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Json failure(std::span<const Problem> problems) {
  return {{"ok", false}, {"problems", std::vector(problems.begin(), problems.end())}};
}

void add_checks(Json& list, const std::string& subject, const std::vector<Check>& checks) {
  constexpr std::array outcomes{"passed", "warning", "failed"};
  for (const Check& check : checks) {
    list.push_back(
        {{"subject", subject},
         {"name", check.name},
         {"outcome", outcomes.at(static_cast<std::size_t>(check.outcome))},
         {"problem", check.outcome == Check::Outcome::passed ? Json() : Json(check.problem)}});
  }
}

Json checks_of(const Preflight& preflight) {
  Json checks = Json::array();
  for (const auto& system : preflight.systems) add_checks(checks, system.name, system.checks);
  for (const auto& plan : preflight.entities) add_checks(checks, plan.entity.id, plan.checks);
  return checks;
}

Json plan_of(const Preflight::EntityPlan& plan) {
  const Entity& entity = plan.entity;
  const TablePlan table_plan = plan.table_plan.value_or(TablePlan{});
  const TableMapping& table = table_plan.mapping.target;
  Json key = Json::array();
  for (const std::size_t column : table.key) key.push_back(table.columns[column].name);
  const auto problems_of = [&](const std::string& column) {
    Json found = Json::array();
    for (const Check& check : plan.checks) {
      if (check.problem.column == column) found.push_back(check.problem);
    }
    return found;
  };
  Json columns = Json::array();
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const Column* from = source_column(table_plan.mapping, index);
    columns.push_back({{"source", from == nullptr ? Json() : Json(from->name)},
                       {"source_type", from == nullptr ? Json() : Json(to_string(from->type))},
                       {"name", table.columns[index].name},
                       {"type", table.columns[index].type.name},
                       {"nullable", table.columns[index].nullable},
                       {"problems", problems_of(table.columns[index].name)}});
  }
  Json notes = Json::object();
  for (const TargetPlan::Note& note : table_plan.target.notes) notes[note.name] = note.text;
  if (!table_plan.resync_reason.empty()) notes["resync"] = table_plan.resync_reason;
  Json documents;
  if (table_plan.saved_schema.source.holds_documents)
    documents = travels_whole(entity) ? "whole" : "fields";
  return {{"table", entity.stream()},
          {"target", entity.config.target},
          {"to", to_string(entity.to)},
          {"documents", documents},
          {"exists", !table_plan.saved_schema.target_identity.empty()},
          {"key", key},
          {"columns", columns},
          {"warnings", problems_with(Check::Outcome::warning, plan.checks)},
          {"errors", problems_with(Check::Outcome::failed, plan.checks)},
          {"ddl", table_plan.statements(*entity.target)},
          {"grants", table_plan.target.grants},
          {"notes", notes}};
}

Json retry_of(const Entity& entity, std::size_t left) {
  const Problem refused{.code = "quarantine.refused_again",
                        .summary = fmt::format("The target refused {} of {} again.",
                                               counted(left, "row"), entity.stream()),
                        .fix = "Read the reasons in the quarantine, mend the cause, and retry."};
  return {{"table", entity.stream()},
          {"target", entity.config.target},
          {"to", to_string(entity.to)},
          {"quarantined", left},
          {"problem", left > 0 ? Json(refused) : Json()}};
}

Json comparison_of(const Verification& verification, CompareMode mode) {
  constexpr std::array kinds{"missing", "extra", "different"};
  const Entity& entity = *verification.entity;
  const Differences& found = verification.differences;
  Json samples = Json::array();
  for (const Differences::Sample& sample : found.samples) {
    samples.push_back({{"kind", kinds.at(static_cast<std::size_t>(sample.kind))},
                       {"key", sample.key},
                       {"columns", sample.columns},
                       {"is_repaired", sample.is_repaired}});
  }
  const bool falls_short = mode == CompareMode::repair && found.remaining() > 0;
  return {{"table", entity.stream()},
          {"target", entity.config.target},
          {"to", to_string(entity.to)},
          {"rows", found.rows},
          {"missing", found.missing},
          {"extra", found.extra},
          {"different", found.different},
          {"repaired", found.repaired},
          {"quarantined", found.quarantined},
          {"samples", samples},
          {"unrepaired", falls_short ? Json(not_repaired(entity, found)) : Json()},
          {"problem", verification.problem ? Json(*verification.problem) : Json()}};
}

}  // namespace rowtide::supervisor
