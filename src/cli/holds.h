#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/folder_view.h"
#include "config/load.h"
#include "sdk/change_log.h"

// Which of a source's slots belongs to which pipeline of a state folder, and which are left idle.

namespace rowtide::cli {

// The pipeline's LogHold::name. Empty if it holds nothing, and absent if its state does not say.
std::optional<std::string> hold_of(StateFolder& state);

// The holds on one source.
struct Survey {
  std::vector<HoldOnSource> holds;
  std::map<std::string, std::string> owners;  // The folder's pipelines, by their holds' names.
};

// Asks the source of `config`. Throws Error if that fails, or takes more than a few seconds.
Survey survey(const PipelineConfig& config, const FolderView& folder, Stop stop);

// The warnings for a slot that nothing reads: of a stopped pipeline of the folder, and of none.
Problem idle_hold(const HoldOnSource& hold, const StateFolder& state, const LoadContext& context);
Problem foreign_hold(const HoldOnSource& hold);

// A warning for each other slot of Rowtide's on this source that nothing is reading, such as the
// one that a renamed file leaves behind. Empty if the source cannot be asked.
std::vector<Problem> idle_holds(const PipelineConfig& config, const StateFolder& own,
                                const LoadContext& context, Stop stop);

// Throws Error "state.others_slot" if the pipeline has no slot, and its settings name that of
// another in the folder, as `Shop` does that of `shop`.
void require_own_hold(const PipelineConfig& config, StateFolder& own, Stop stop);

}  // namespace rowtide::cli
