#include "cli/folder_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/server/route.h"
#include "base/log.h"
#include "cli/last_run.h"
#include "cli/live_status.h"
#include "engine/pipeline/stopped_status.h"
#include "hub/pipelines/pipeline_spec.h"
#include "hub/storage/records.h"
#include "hub/storage/sqlite_hub_store.h"

namespace rowtide::cli {
namespace {

Problem unresponsive(const StateFolder& state) {
  return {.code = std::string(unresponsive_code),
          .summary = fmt::format("A process has locked {}, and does not answer.", state.name()),
          .cause =
              "It may be frozen or short of disk space. Or it is another command, such as "
              "`verify`, or an earlier release.",
          .fix = fmt::format("Find it with `fuser -v {}/pipelines/{}.lock`, and continue it or "
                             "start it again.",
                             state.root().string(), state.name())};
}

Hold hold_named(const Json& reason) {
  const auto* found = std::ranges::find(hold_names, reason.is_string() ? reason : "",
                                        [](std::string_view name) { return Json(name); });
  return found == hold_names.end() ? Hold::none : static_cast<Hold>(found - hold_names.begin());
}

// The store has no record of an error or of a held schema change, since a lane finds those anew.
void add_last_seen(const Json& seen, EntityStatus& status) {
  const Hold reason = hold_named(seen.at("reason"));
  if (reason == Hold::copied || reason == Hold::dropped) status.reason = reason;
  if (status.problem || seen.at("problem").is_null()) return;
  if (reason == Hold::schema_change) status.reason = reason;
  if (seen.at("state") == "error") status.state = EntityStatus::State::error;
  if (reason == Hold::schema_change || seen.at("state") == "error") {
    status.problem = seen.at("problem").get<Problem>();
  }
}

std::unique_ptr<Journal> journal_if_readable(const StateFolder& state) {
  try {
    return state.inspect_journal();
  } catch (const Error& error) {
    log::warn("journal", error.problem());
    return nullptr;
  }
}

// An entity that is not held for a reason of its own has the reason `starting`.
Metrics saved_metrics(StateFolder& state, const std::map<EntityKey, DesiredState>& desired,
                      const Json& last_seen) {
  std::map<std::pair<std::string, std::string>, const Json*> seen;
  for (const Json& entity : last_seen) seen[{entity.at("table"), entity.at("target")}] = &entity;
  Metrics metrics;
  if (!state.has_store()) return metrics;
  const std::unique_ptr<Journal> journal = journal_if_readable(state);
  if (journal) metrics.whole.journal_bytes = journal->size();
  for (const EntityRecord& record : state.store().entities()) {
    EntityStatus status = stopped_status(state.store(), record, journal.get());
    status.to = parse_table_name(
        record.id.substr(fmt::format("{} -> {}:", to_string(record.table), record.target).size()));
    const auto wish = desired.find({record.table, record.target});
    const auto last = seen.find({to_string(record.table), record.target});
    if (wish != desired.end() && wish->second.hold != Hold::none) {
      status.reason = wish->second.hold;
    } else if (last != seen.end()) {
      add_last_seen(*last->second, status);
    }
    status.attention = attention_of(status);
    metrics.entities.push_back({std::move(status)});
  }
  return metrics;
}

}  // namespace

FolderView::FolderView(std::filesystem::path root) : root_(std::move(root)) {
  for (std::string& name : pipelines_of(root_)) names_.insert(std::move(name));
  if (!exists(root_ / "hub.db")) return;
  const auto store = hub::open_sqlite_hub_store(root_);
  // What users have told the entities to do is stored in the clear, so this needs no key.
  for (const Json& record : hub::Records<Json>(*store, "pipelines").all()) {
    const std::string name = record.at("name");
    names_.insert(name);
    hub_holds_[name] = supervisor::desired_states_in(record.at("state"));
  }
}

bool FolderView::is_running(const std::string& name) const {
  return StateFolder(root_, name).is_locked() ||
         (is_on_hub(name) && StateFolder(root_, api::keeper).is_locked());
}

Json FolderView::status(const std::string& name, Stop stop) const {
  StateFolder state(root_, name);
  const auto runs = [&] { return is_running(name); };
  const std::optional<Json> live = ask_for_status(state, runs, stop);
  const bool is_running = live || runs();
  Json status{{"name", name}, {"running", is_running}, {"pid", nullptr}};
  status["on_hub"] = is_on_hub(name);
  if (live && !live->at("entities").empty()) {
    status.update(*live);
  } else if (live) {
    // It has yet to start, so it knows less of its entities than the store does.
    const Json& problem = live->at("problem");
    const Json saved = saved_status(
        state, problem.is_null() ? std::nullopt : std::optional(problem.get<Problem>()));
    status.update(*live);
    for (const char* key : {"counts", "needs_approval", "needs_attention", "entities"}) {
      status[key] = saved.at(key);
    }
  } else if (is_running) {
    status.update(saved_status(state, unresponsive(state)));
  } else {
    status.update(saved_status(state, std::nullopt));
    status["health"] = "stopped";
    for (Json& entity : status.at("entities")) {
      if (entity.at("reason") == to_string(Hold::starting)) entity["reason"] = "stopped";
    }
  }
  return status;
}

Json FolderView::saved_status(StateFolder& state, const std::optional<Problem>& problem) const {
  const Json last = final_status(state).value_or(Json::object());
  const auto holds = hub_holds_.find(state.name());
  Metrics metrics = saved_metrics(
      state, holds == hub_holds_.end() ? std::map<EntityKey, DesiredState>() : holds->second,
      last.value("entities", Json::array()));
  if (problem) {
    for (EntityMetrics& one : metrics.entities) {
      if (one.status.reason == Hold::starting) one.status.state = EntityStatus::State::active;
    }
    metrics.mark_outdated(*problem);
  } else if (const Json earlier = last.value("problem", Json()); !earlier.is_null()) {
    metrics.whole.problem = earlier.get<Problem>();
  }
  Json heading{{"source", last.value("source", Json())},
               {"targets", last.value("targets", Json::object())}};
  if (const std::optional<LastRun> run = read_last_run(state)) heading.update(run->addresses);
  Json status = status_of(std::move(heading), metrics);
  status["journal_limit"] = last.value("journal_limit", Json());
  return status;
}

Error not_in_folder(const FolderView& folder, const std::string& name) {
  return Error(Problem{
      .code = "state.missing",
      .summary = fmt::format("The pipeline {} has not run with the state folder {}.", name,
                             folder.root().string()),
      .fix = "Give the same --state as `rowtide run`. `rowtide list` shows a folder's pipelines. "
             "To ask a hub through its API, set ROWTIDE_TOKEN."});
}

}  // namespace rowtide::cli
