#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "cli/output.h"
#include "hub/pipelines/requests.h"

// Commands that work through the process that runs the pipeline, if there is one.

namespace rowtide::cli {

// Carries out "verify", "repair", "retry" or "discard": here if the pipeline is not running.
Json request(const Invocation& invocation, const std::string& action);

// Has the running process carry out the action, which may also be "resync", "approve" or "keep",
// and throws its problems, or that it runs an older file. Returns nothing, with the state locked,
// if there is no such process or it ends without an answer.
std::optional<Json> ask_running_process(const Invocation& invocation, const std::string& action);

// The same, for a command that must not take the lock: `is_running` says whether to go on waiting.
std::optional<Json> ask_process(StateFolder& state, const std::string& action,
                                const std::vector<std::string>& tables,
                                const std::function<bool()>& is_running, Stop stop);

// Answers other processes until the thread is destroyed. `config` is the one in force.
std::jthread serve_requests(RunningPipeline& pipeline, PipelineConfig config, StateFolder& state);

using supervisor::parse_tables;

}  // namespace rowtide::cli
