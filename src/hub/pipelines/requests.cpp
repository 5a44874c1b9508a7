#include "hub/pipelines/requests.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <list>

#include "base/log.h"
#include "config/load.h"
#include "hub/pipelines/reports.h"

namespace rowtide::supervisor {
namespace {

constexpr std::chrono::milliseconds mailbox_interval{100};

// Whether the request leaves the pipeline alone, so that it need not wait for its turn.
bool only_watches(const Request& request) {
  const Json body = Json::parse(request.body, nullptr, false);
  return body.contains("action") && (body["action"] == "wait" || body["action"] == "entities");
}

Json answer_to(const Request& request, const Answerer& answer, Stop stop) {
  try {
    const Json body = Json::parse(request.body);
    const std::string action = body.at("action");
    if (!only_watches(request)) log::info("pipeline", "Another process asks for: " + action + ".");
    return answer(action, parse_tables(body.at("tables")), stop);
  } catch (const Cancelled&) {
    throw;  // The asking process does the work itself once this one has ended.
  } catch (const std::exception& error) {
    return failure(std::array{problem_of(error)});
  }
}

// The requests that have been taken from a mailbox, each answered on a thread of its own.
class OpenRequests {
 public:
  OpenRequests(Mailbox& mailbox, const Answerer& answer) : mailbox_(mailbox), answer_(answer) {}
  ~OpenRequests() {
    for (Open& open : all_) open.thread.request_stop();
  }

  void poll() {
    all_.remove_if([](const Open& open) { return open.has_ended.load(); });
    while (auto request = mailbox_.take_request()) {
      all_.emplace_back().request = std::move(*request);
    }
    bool is_turn_free = true;
    for (Open& open : all_) {
      const bool takes_turns = !only_watches(open.request);
      const bool has_begun = open.thread.joinable();
      if ((!takes_turns || !has_begun) && !mailbox_.answer(open.request.id)) {
        if (!has_begun) open.has_ended = true;
        open.thread.request_stop();
      } else if (!has_begun && (!takes_turns || is_turn_free)) {
        open.thread = std::jthread([this, &open](Stop stop) { serve(open, stop); });
      }
      is_turn_free &= !takes_turns;
    }
  }

 private:
  struct Open {
    Request request;
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };

  void serve(Open& open, Stop stop) {
    try {
      mailbox_.answer_request(open.request.id,
                              hub::to_line(answer_to(open.request, answer_, stop)));
    } catch (const std::exception& error) {
      log::debug("pipeline", error.what());  // Lanes report a store that fails.
    }
    open.has_ended = true;
  }

  Mailbox& mailbox_;
  const Answerer& answer_;
  std::list<Open> all_;  // The oldest first.
};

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
    answer["entities"] = Json::array();
    for (const Entity* entity : entities) {
      const std::size_t left = state.store().quarantine(entity->id).size();
      if (left > 0) answer["ok"] = false;
      answer["entities"].push_back(retry_of(*entity, left));
    }
  } else if (action == "discard") {
    discard_quarantine(control, state.store(), entities);
  } else if (action == "verify" || action == "repair") {
    const CompareMode mode = action == "repair" ? CompareMode::repair : CompareMode::report;
    answer["entities"] = Json::array();
    for (const Verification& one : verify(control, entities, mode, state.scratch(), stop)) {
      if (one.problem || one.differences.remaining() > 0) answer["ok"] = false;
      answer["entities"].push_back(comparison_of(one, mode));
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
  return catch_up_and_report(pipeline, entities, stop);
}

Json catch_up_and_report(RunningPipeline& pipeline, std::span<const Entity* const> entities,
                         Stop stop) {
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
    OpenRequests requests(mailbox, answerer);
    while (sleep_unless_stopped(mailbox_interval, stop)) {
      try {
        requests.poll();
      } catch (const std::exception& error) {
        log::debug("pipeline", error.what());  // Lanes report a store that fails.
      }
    }
  });
}

}  // namespace rowtide::supervisor
