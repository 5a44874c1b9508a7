#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/stop.h"
#include "engine/pipeline/metrics_tracker.h"
#include "engine/pipeline/state_folder.h"
#include "hub/json.h"

// How `rowtide status` gets a pipeline's status from the process that runs it. The command deletes
// the pipeline's status file, and the process writes that file whenever it is missing. So an answer
// is always fresh, and asking takes no lock that a frozen process could be holding.

namespace rowtide::cli {

// `heading`, with the metrics and entities in the form that a hub's API gives them.
Json status_of(Json heading, const Metrics& metrics);

// Answers until it is destroyed, and then leaves each pipeline's final status.
class StatusServer {
 public:
  // By name, the pipelines that this process runs.
  using Pipelines = std::map<std::string, std::function<Json()>>;

  StatusServer(std::filesystem::path state, std::function<Pipelines()> pipelines);

 private:
  void answer_until(Stop stop) const;
  void write(const std::string& name, const std::function<Json()>& read, bool is_final) const;

  const std::filesystem::path state_;
  const std::function<Pipelines()> pipelines_;
  std::jthread thread_;
};

// Waits a few seconds at most. Absent if no process has answered by then, or once `is_running`
// says that there is none.
std::optional<Json> ask_for_status(const StateFolder& state,
                                   const std::function<bool()>& is_running, Stop stop);

// How the pipeline stood when its last process ended. Absent if that one was killed.
std::optional<Json> final_status(const StateFolder& state);

}  // namespace rowtide::cli
