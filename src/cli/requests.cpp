#include "cli/requests.h"

#include <chrono>
#include <utility>

#include "base/log.h"
#include "cli/file_in_force.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/operations.h"
#include "hub/pipelines/running_entities.h"

namespace rowtide::cli {
namespace {

constexpr std::chrono::milliseconds answer_interval{25};

// A request in the mailbox, for as long as somebody waits for its answer.
class PostedRequest {
 public:
  PostedRequest(Mailbox& mailbox, const Json& body)
      : mailbox_(mailbox), id_(mailbox.post_request(to_text(body))) {}
  PostedRequest(const PostedRequest&) = delete;
  PostedRequest& operator=(const PostedRequest&) = delete;
  ~PostedRequest() {
    try {
      mailbox_.withdraw_request(id_);
    } catch (const std::exception& error) {
      log::debug("pipeline", error.what());  // The next run clears it.
    }
  }

  std::optional<std::string> answer() const { return mailbox_.answer(id_); }

 private:
  Mailbox& mailbox_;
  std::uint64_t id_;
};

}  // namespace

Json request(const Invocation& invocation, const std::string& action) {
  if (std::optional<Json> answer = ask_running_process(invocation, action)) return *answer;
  OfflineLanes pipeline(invocation.config, invocation.state);
  pipeline.resolve(invocation.stop);
  const auto entities = choose_entities(pipeline, parse_tables(invocation.tables));
  Json answer = supervisor::perform(action, pipeline, entities, invocation.state, invocation.stop);
  answer["running"] = false;
  return answer;
}

std::optional<Json> ask_running_process(const Invocation& invocation, const std::string& action) {
  parse_tables(invocation.tables);
  const auto is_running = [&] { return !invocation.state.try_lock(); };
  const auto ask = [&](const std::string& what) {
    return ask_process(invocation.state, what, invocation.tables, is_running, invocation.stop);
  };
  if (!is_running()) return std::nullopt;
  require_file_in_force(
      invocation.config, invocation.tables, action, [&] { return ask("entities"); },
      invocation.stop);
  return ask(action);
}

std::optional<Json> ask_process(StateFolder& state, const std::string& action,
                                const std::vector<std::string>& tables,
                                const std::function<bool()>& is_running, Stop stop) {
  std::optional<PostedRequest> posted;
  for (;; sleep_for(answer_interval, stop)) {
    const bool was_running = is_running();
    const std::optional<std::string> text = posted ? posted->answer() : std::nullopt;
    if (text && !text->empty()) {
      Json answer = Json::parse(*text);
      if (answer.contains("problems")) throw Error(answer["problems"].get<std::vector<Problem>>());
      answer["running"] = true;
      return answer;
    }
    if (!was_running) return std::nullopt;
    // A process clears the mailbox as it starts.
    if (!text) {
      posted.emplace(*state.store().mailbox(), Json{{"action", action}, {"tables", tables}});
    }
  }
}

std::jthread serve_requests(RunningPipeline& pipeline, PipelineConfig config, StateFolder& state) {
  const auto answer = [&pipeline, &state, in_force = std::move(config)](
                          const std::string& action, const auto& tables, Stop stop) {
    supervisor::find_new_tables(pipeline, stop);
    if (action == "entities") return supervisor::describe_entities(in_force, pipeline.entities());
    const std::vector<const Entity*> entities = choose_entities(pipeline, tables);
    if (const auto consent = supervisor::consent_of(action)) {
      const auto questions = list_questions(state.store(), tables, *consent);
      return supervisor::approve_and_wait(&pipeline, state.store(), questions, *consent, stop);
    }
    if (action == "wait") return supervisor::catch_up_and_report(pipeline, entities, stop);
    return action == "resync" ? supervisor::resync_and_wait(pipeline, entities, stop)
                              : supervisor::perform(action, pipeline, entities, state, stop);
  };
  return supervisor::serve_requests(*state.store().mailbox(), answer);
}

}  // namespace rowtide::cli
