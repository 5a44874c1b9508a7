#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/pipeline_state.h"
#include "engine/schema/table_plan.h"

namespace rowtide {

enum class Purpose : std::uint8_t { follow, copy_only };
// Whether to warn of what will be copied, overwritten and deleted, which takes counting rows.
enum class Forecasts : std::uint8_t { made, left_out };

// Everything that can be known about a pipeline before it runs.
struct Preflight {
  // The checks of the source or of one target.
  struct Subject {
    std::string name;  // "source", or a target's name.
    std::vector<Check> checks;
  };

  struct EntityPlan {
    Entity entity;
    std::optional<TablePlan> table_plan;  // Absent if a table or a server is out of reach.
    std::vector<Check> checks;            // The plan's, or why there is none.
    bool is_refused_alone = false;        // See Scope::pipeline.
  };

  std::vector<Subject> systems;
  std::vector<EntityPlan> entities;
  std::optional<SourceNeeds> needs;  // Absent if the source is out of reach.

  enum class Scope : std::uint8_t {
    all,
    // Only what keeps the pipeline from starting. A table that a wildcard has brought in, and that
    // lacks a key or a replica identity, fails by itself.
    pipeline,
  };
  // The problems of the failed checks, without repeats.
  std::vector<Problem> failures(Scope scope = Scope::all) const;
};

// Makes every check that can be made, whichever others fail. Changes nothing. Leaves out the
// entities that are on hold.
Preflight run_preflight(const PipelineConfig& config, const Systems& systems, PipelineState& state,
                        Purpose purpose, Stop stop, Forecasts forecasts = Forecasts::made);

// Like run_preflight(), for some entities and only their targets.
Preflight check_entities(const std::vector<Entity>& entities, PipelineState& state, Purpose purpose,
                         Stop stop, Forecasts forecasts = Forecasts::made);

// Checks entities that have been added to a pipeline that has run before. Makes no forecasts.
Preflight check_additions(const std::vector<Entity>& entities, Stop stop);

}  // namespace rowtide
