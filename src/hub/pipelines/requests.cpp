#include "hub/pipelines/requests.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/log.h"
#include "config/load.h"
#include "hub/pipelines/reports.h"

namespace rowtide::supervisor {
namespace {

constexpr std::chrono::milliseconds mailbox_interval{100};

Json answer_to(const Request& request, const Answerer& answer, Stop stop) {
  try {
    const Json body = Json::parse(request.body);
    const std::string action = body.at("action");
    log::info("pipeline", "Another process asks for: " + action + ".");
    return answer(action, parse_tables(body.at("tables")), stop);
  } catch (const Cancelled&) {
    throw;  // The asking process does the work itself once this one has ended.
  } catch (const std::exception& error) {
    return failure(std::array{problem_of(error)});
  }
}

}  // namespace

std::vector<TableName> parse_tables(const std::vector<std::string>& typed) {
  std::vector<TableName> tables(typed.size());
  std::ranges::transform(typed, tables.begin(), parse_table_name);
  return tables;
}

Json perform(const std::string& action, Control& control, std::span<const Entity* const> entities,
             PipelineState& state, Stop stop) {
  Json answer = {{"ok", true}};
  if (action == "retry") {
    retry_quarantine(control, state.store(), entities, stop);
    answer["ok"] = std::ranges::all_of(
        entities, [&](const Entity* one) { return state.store().quarantine(one->id).empty(); });
  } else if (action == "discard") {
    discard_quarantine(control, state.store(), entities);
  } else if (action == "verify" || action == "repair") {
    const CompareMode mode = action == "repair" ? CompareMode::repair : CompareMode::report;
    answer["entities"] = Json::array();
    for (const Verification& one : verify(control, entities, mode, state.scratch(), stop)) {
      if (one.problem || one.differences.remaining() > 0) answer["ok"] = false;
      answer["entities"].push_back(comparison_of(one));
    }
  } else {
    throw Error({.code = "request.unknown",
                 .summary = "The process that runs the pipeline does not know this command.",
                 .fix = "Use the same release of Rowtide for both."});
  }
  return answer;
}

Json resync_and_wait(RunningPipeline& pipeline, std::span<const Entity* const> entities,
                     Stop stop) {
  for (const Entity* entity : entities) pipeline.resync(*entity, stop);
  Json answer = {{"ok", pipeline.catch_up(entities, stop)}, {"entities", Json::array()}};
  for (const Entity* entity : entities) answer["entities"].push_back(pipeline.status(*entity));
  return answer;
}

std::optional<Consent> consent_of(const std::string& action) {
  if (action == "approve") return Consent{};
  if (action == "keep") return Consent{.answer = Approval::Answer::keep};
  return std::nullopt;
}

Json approve_and_wait(RunningPipeline* pipeline, Store& store, std::span<const Answered> questions,
                      Consent consent, Stop stop) {
  Json answer = {{"ok", true}, {"approved", Json::array()}, {"entities", Json::array()}};
  const auto running = pipeline == nullptr ? std::vector<const Entity*>() : pipeline->entities();
  std::vector<const Entity*> in_lanes;
  std::vector<std::shared_ptr<Lane>> fetched;
  std::vector<Answered> on_hold;
  for (const Answered& one : questions) {
    answer["approved"].push_back({{"table", to_string(one.entity.table)},
                                  {"target", one.entity.target},
                                  {"summary", one.question.summary}});
    const auto found = std::ranges::find(running, one.entity, &Entity::key);
    if (found == running.end()) {
      on_hold.push_back(one);
      continue;
    }
    in_lanes.push_back(*found);
    fetched.emplace_back(pipeline->fetch(**found, stop))->approve(consent);
  }
  answer_in_store(store, on_hold, consent);
  if (pipeline == nullptr || in_lanes.empty()) return answer;
  answer["ok"] = pipeline->catch_up(in_lanes, stop);
  for (const Entity* entity : in_lanes) answer["entities"].push_back(pipeline->status(*entity));
  return answer;
}

std::jthread serve_requests(Mailbox& mailbox, Answerer answer) {
  return std::jthread([&mailbox, answerer = std::move(answer)](Stop stop) {
    while (sleep_unless_stopped(mailbox_interval, stop)) {
      try {
        if (const auto request = mailbox.take_request()) {
          mailbox.answer_request(request->id, hub::to_line(answer_to(*request, answerer, stop)));
        }
      } catch (const std::exception& error) {
        log::debug("pipeline", error.what());  // Lanes report a store that fails.
      }
    }
  });
}

}  // namespace rowtide::supervisor
