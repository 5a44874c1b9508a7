#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/pipeline.h"
#include "hub/json.h"

namespace rowtide::supervisor {

// A long task that a user or a schedule has asked for, and how it went.
struct Job {
  enum class State : std::uint8_t { running, done, failed, cancelled, interrupted };
  static constexpr std::array<std::string_view, 5> state_names{"running", "done", "failed",
                                                               "cancelled", "interrupted"};

  std::string kind;  // "copy", or an action of PipelineHost::start_job().
  std::set<EntityKey> entities;
  bool uses_lanes = false;  // If so, it must end before the running pipeline does.

  std::string id;
  std::uint64_t number = 0;  // Rises with each job of the pipeline.
  std::string schedule;      // The one that started it, if any.
  State state = State::running;
  hub::Time started;
  std::optional<hub::Time> finished;
  std::shared_ptr<const Json> result;  // Once its work has come to the end, well or not.
  std::optional<bool> is_ok;           // As in `result`, which other hubs are not sent.
  std::vector<Problem> problems;       // Once it has failed or was interrupted.
  // The entities that have since been copied, changed or repaired. What the job found out about
  // them no longer holds.
  std::set<EntityKey> outdated;

  // A wait leaves its entities alone, so it keeps no other job from them.
  bool only_waits() const { return kind == "wait"; }
  bool compares() const { return kind == "verify" || kind == "repair"; }

  // Ends it with what its work has returned. It has failed unless that is "ok", or is a
  // verification that compared every entity.
  void conclude(Json outcome);
  // Ends it as one whose hub stopped running the pipeline.
  void interrupt();
};

// The form in which a job is stored.
void to_json(Json& out, const Job& job);
void from_json(const Json& in, Job& job);

bool has_any_of(const Job& job, const std::set<EntityKey>& keys);

// An entity's "table" and "target", as the items of a result's "entities" have them.
using EntityName = std::pair<std::string, std::string>;
std::set<EntityName> names_of(const std::set<EntityKey>& keys);
EntityName name_in(const Json& outcome);

// The entities whose outcomes have problems, or all if the job has no result.
std::set<EntityName> names_at_fault(const Job& job);

// For a copy, the entities that it left unfinished and that are not outdated, each with the reason.
std::map<EntityKey, Problem> failed_copies(const Job& job);

}  // namespace rowtide::supervisor
