#pragma once

#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "engine/pipeline/operations.h"
#include "engine/pipeline/running_pipeline.h"
#include "hub/json.h"

// What can be asked of the process that runs a pipeline. A request from another process and its
// answer are JSON, and travel through the store.

namespace rowtide::supervisor {

// Carries out "verify", "repair", "retry" or "discard".
Json perform(const std::string& action, Control& control, std::span<const Entity* const> entities,
             PipelineState& state, Stop stop);

// Resyncs the entities, waits until they have caught up, and returns their statuses.
Json resync_and_wait(RunningPipeline& pipeline, std::span<const Entity* const> entities, Stop stop);

// Waits until the entities have all that was committed before the call, or need a person, and
// returns their statuses.
Json catch_up_and_report(RunningPipeline& pipeline, std::span<const Entity* const> entities,
                         Stop stop);

// The consent of the actions "approve" and "keep", and nothing for any other.
std::optional<Consent> consent_of(const std::string& action);

// Answers the questions, and waits until the entities that have lanes have caught up. Returns
// what was approved, and those entities' statuses. `pipeline` is null if none has a lane.
Json approve_and_wait(RunningPipeline* pipeline, Store& store, std::span<const Answered> questions,
                      Consent consent, Stop stop);

using Answerer =
    std::function<Json(const std::string& action, const std::vector<TableName>& tables, Stop)>;

// Answers other processes until the thread is destroyed. Requests that change or compare something
// take turns. The others are answered side by side, and are stopped once they are withdrawn.
std::jthread serve_requests(Mailbox& mailbox, Answerer answer);

std::vector<TableName> parse_tables(const std::vector<std::string>& typed);

}  // namespace rowtide::supervisor
