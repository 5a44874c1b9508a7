#include "cli/holds.h"

#include <fmt/core.h>

#include <chrono>

#include "base/log.h"
#include "cli/last_run.h"
#include "cli/output.h"
#include "engine/entity.h"

namespace rowtide::cli {
namespace {

constexpr std::chrono::seconds survey_patience{10};

// Whether the file that it last ran from has gone, or has become another pipeline's.
bool has_lost_file(const LastRun& last, const std::string& name, const LoadContext& context) {
  if (last.file.empty()) return false;
  if (std::error_code unknown; !exists(last.file, unknown)) return !unknown;
  try {
    return !is_connector_file(last.file) && read_unchecked({last.file}, context).name != name;
  } catch (const Error&) {
    return false;  // It may be in the middle of an edit.
  }
}

std::string idle_summary(const HoldOnSource& hold) {
  return fmt::format("Nothing is reading the {}, and the source keeps {} of log for it.",
                     hold.title, size_text(hold.bytes));
}

std::vector<HoldOnSource> ask_for_holds(const PipelineConfig& config, Stop stop) {
  const Systems systems(config);
  ReplicationSlot* slot = systems.source().log().slot();
  const Deadline deadline(survey_patience, stop);
  try {
    return slot != nullptr ? slot->survey(deadline.token()) : std::vector<HoldOnSource>();
  } catch (const Cancelled&) {
    throw_if_stopped(stop);
    throw Error({.code = "source.silent",
                 .summary = "The source did not say in time what it keeps.",
                 .fix = "Check that it is up, and can be reached from here."});
  }
}

}  // namespace

std::optional<std::string> hold_of(StateFolder& state) {
  const auto record = state.has_store() ? state.store().pipeline() : std::nullopt;
  return record ? record->log_hold : "";
}

Survey survey(const PipelineConfig& config, const FolderView& folder, Stop stop) {
  Survey found{ask_for_holds(config, stop)};
  if (found.holds.empty()) return found;
  for (const std::string& name : folder.names()) {
    StateFolder state(folder.root(), name);
    if (const std::optional<std::string> hold = hold_of(state)) {
      found.owners[*hold] = name;
      continue;
    }
    // A state from before holds were recorded owns the one that goes with its name.
    PipelineConfig namesake = config;
    namesake.name = name;
    for (const HoldOnSource& hold : ask_for_holds(namesake, stop)) {
      if (hold.is_named && hold.has_default_name) found.owners.emplace(hold.name, name);
    }
  }
  return found;
}

Problem idle_hold(const HoldOnSource& hold, const StateFolder& state, const LoadContext& context) {
  const std::string& name = state.name();
  const std::optional<LastRun> last = read_last_run(state);
  Problem problem{.code = "source.orphaned_slot", .summary = idle_summary(hold)};
  problem.cause = fmt::format("It belongs to the pipeline {}, which is stopped.", name);
  if (last && !last->file.empty() && !has_lost_file(*last, name, context)) {
    problem.code = "source.idle_slot";
    problem.fix = fmt::format("Run {} again before the source's disk fills.", last->file.string());
    return problem;
  }
  if (last && !last->file.empty()) {
    problem.cause +=
        fmt::format(" Its file, {}, has gone or now has another name.", last->file.string());
  }
  problem.fix = fmt::format(
      "To go on where it stopped, give its file `name: {0}`, or its flags --name {0}. To retire "
      "it, run: rowtide drop {1} --state {2}",
      name, last ? name : fmt::format("--name {} --from URL --to URL", name),
      shell_word(state.root().string()));
  return problem;
}

// The slot may be a stranger's, so this does not advise dropping it.
Problem foreign_hold(const HoldOnSource& hold) {
  return {.code = "source.idle_slot",
          .summary = idle_summary(hold),
          .cause = "No pipeline of this state folder made it.",
          .fix =
              "Find its pipeline with `rowtide list`, in the other state folders and on the "
              "other machines that read this database, and start it or retire it there."};
}

std::vector<Problem> idle_holds(const PipelineConfig& config, const StateFolder& own,
                                const LoadContext& context, Stop stop) {
  std::vector<Problem> problems;
  try {
    const FolderView folder(own.root());
    const auto [holds, owners] = survey(config, folder, stop);
    for (const HoldOnSource& hold : holds) {
      if (hold.is_in_use) continue;
      const auto owner = owners.find(hold.name);
      if (owner == owners.end()) {
        if (hold.has_default_name && !hold.is_named) problems.push_back(foreign_hold(hold));
      } else if (const std::string& name = owner->second;
                 name != own.name() && !folder.is_running(name) && !folder.is_on_hub(name)) {
        problems.push_back(idle_hold(hold, StateFolder(own.root(), name), context));
      }
    }
  } catch (const Error& error) {
    log::debug("source", error.what());  // The other checks report it.
  }
  return problems;
}

void require_own_hold(const PipelineConfig& config, StateFolder& own, Stop stop) {
  const FolderView folder(own.root());
  if (hold_of(own) != "" || folder.names().empty()) return;
  const auto [holds, owners] = survey(config, folder, stop);
  for (const HoldOnSource& hold : holds) {
    if (!hold.is_named || !owners.contains(hold.name)) continue;
    throw Error({.code = "state.others_slot",
                 .summary = fmt::format("The {} belongs to the pipeline {}, and not to {}.",
                                        hold.title, owners.at(hold.name), own.name()),
                 .fix = "`rowtide list` shows that pipeline. To retire it, give `drop` its name."});
  }
}

}  // namespace rowtide::cli
