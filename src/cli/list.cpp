// What a state folder's pipelines hold on their sources: `list`, and the check for idle slots.

#include "cli/list.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/threads.h"
#include "cli/folder_view.h"
#include "cli/last_run.h"
#include "cli/output.h"

namespace rowtide::cli {
namespace {

constexpr std::chrono::seconds survey_patience{10};

// Its LogHold::name, or nothing.
std::string hold_of(StateFolder& state) {
  const auto record = state.has_store() ? state.store().pipeline() : std::nullopt;
  return record ? record->log_hold.value_or("") : "";
}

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

// For a slot whose pipeline has its state in this folder, and is not running.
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

// For a slot that this folder knows nothing of, and so must not advise dropping.
Problem foreign_hold(const HoldOnSource& hold) {
  return {.code = "source.idle_slot",
          .summary = idle_summary(hold),
          .cause = "No pipeline of this state folder made it.",
          .fix =
              "Find its pipeline with `rowtide list`, in the other state folders and on the "
              "other machines that read this database, and start it or retire it there."};
}

// The folder's pipelines, by the names of their holds.
std::map<std::string, std::string> owners_in(const FolderView& folder) {
  std::map<std::string, std::string> owners;
  for (const std::string& name : folder.names()) {
    StateFolder state(folder.root(), name);
    owners[hold_of(state)] = name;
  }
  return owners;
}

std::vector<HoldOnSource> survey(const Systems& systems, Stop stop) {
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

// One pipeline's line of `list`, and all that its source holds.
struct Listed {
  Json item;
  std::vector<HoldOnSource> holds;
};

Json hold_view(const std::string& title, std::optional<std::uint64_t> bytes, Json is_in_use) {
  return {{"name", title}, {"bytes", bytes ? Json(*bytes) : Json()}, {"in_use", is_in_use}};
}

Listed list_one(const FolderView& folder, const std::string& name, const LoadContext& context,
                Stop stop) {
  StateFolder state(folder.root(), name);
  const Json status = folder.status(name, stop);
  const std::optional<LastRun> last = read_last_run(state);
  Listed listed{{{"name", name},
                 {"running", status.at("running")},
                 {"health", status.at("health")},
                 {"on_hub", status.at("on_hub")},
                 {"file", last && !last->file.empty() ? Json(last->file.string()) : Json()},
                 {"source", status.at("source")},
                 {"entities", status.at("entities").size()},
                 {"slot", nullptr},
                 {"warnings", Json::array()}}};
  Json& item = listed.item;
  const std::string hold = hold_of(state);
  if (hold.empty()) return listed;
  const Json& bytes = status.at("slot_bytes");
  item["slot"] = hold_view(
      hold.substr(0, hold.find(' ')),
      bytes.is_null() ? std::nullopt : std::optional(std::stoull(bytes.get<std::string>())), {});
  if (folder.is_on_hub(name)) return listed;
  try {
    listed.holds = survey(Systems(recall_pipeline(state, context)), stop);
    if (std::ranges::count(listed.holds, hold, &HoldOnSource::name) == 0) item["slot"] = nullptr;
  } catch (const Error& error) {
    item["warnings"].push_back(error.problem());
  }
  return listed;
}

void print_listed(const Json& item) {
  const bool is_running = item.at("running");
  print_line(fmt::format("{}: {}{}, {} {}", item.at("name").get<std::string>(),
                         is_running ? item.at("health").get<std::string>() : "stopped",
                         item.at("on_hub") == true ? ", on the hub" : "",
                         grouped(item.at("entities")),
                         item.at("entities") == 1 ? "entity" : "entities"));
  for (const auto& [label, key] : {std::pair{"File:", "file"}, {"Source:", "source"}}) {
    if (item.at(key).is_null()) continue;
    print_line(fmt::format("  {:8}{}", label, item.at(key).get<std::string>()));
  }
  const Json& slot = item.at("slot");
  print_line(slot.is_null()
                 ? "  Holds:  nothing on its source"
                 : fmt::format("  Holds:  the slot {}, with {} of log",
                               slot.at("name").get<std::string>(),
                               slot.at("bytes").is_null() ? "an unknown amount"
                                                          : size_text(slot.at("bytes"))));
  for (const Json& warning : item.at("warnings")) print_line("  " + describe(warning, "  "));
}

}  // namespace

std::vector<Problem> idle_holds(const Systems& systems, const StateFolder& own,
                                const LoadContext& context, Stop stop) {
  std::vector<Problem> problems;
  try {
    const FolderView folder(own.root());
    const std::map<std::string, std::string> owners = owners_in(folder);
    for (const HoldOnSource& hold : survey(systems, stop)) {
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
  if (!hold_of(own).empty()) return;
  std::map<std::string, std::string> owners = owners_in(FolderView(own.root()));
  owners.erase("");
  if (owners.empty()) return;
  for (const HoldOnSource& hold : survey(Systems(config), stop)) {
    if (!hold.is_named || !owners.contains(hold.name)) continue;
    throw Error({.code = "state.others_slot",
                 .summary = fmt::format("The {} belongs to the pipeline {}, and not to {}.",
                                        hold.title, owners.at(hold.name), own.name()),
                 .fix = "`rowtide list` shows that pipeline. To retire it, give `drop` its name."});
  }
}

Exit list(const std::filesystem::path& state, const LoadContext& context, bool json, Stop stop) {
  const FolderView folder(state);
  const std::vector<std::string> names(folder.names().begin(), folder.names().end());
  std::vector<Listed> all(names.size());
  const auto list_at = [&](std::size_t index, Stop thread_stop) {
    all[index] = list_one(folder, names[index], context, thread_stop);
  };
  for_each_in_parallel(names.size(), /*threads=*/16, list_at, stop);

  // One pipeline's source also shows the slots of those that could not ask it.
  std::map<std::string, HoldOnSource> holds;
  for (const Listed& one : all) {
    for (const HoldOnSource& hold : one.holds) holds[hold.name] = hold;
  }
  Json result{{"ok", true}, {"pipelines", Json::array()}, {"warnings", Json::array()}};
  for (Listed& one : all) {
    StateFolder own(state, one.item.at("name"));
    if (const auto found = holds.extract(hold_of(own))) {
      const HoldOnSource& hold = found.mapped();
      one.item["slot"].update({{"bytes", hold.bytes}, {"in_use", hold.is_in_use}});
      if (!hold.is_in_use && one.item.at("running") == false && !folder.is_on_hub(own.name())) {
        one.item["warnings"] = Json::array({idle_hold(hold, own, context)});
      }
    }
    result["pipelines"].push_back(std::move(one.item));
  }
  for (const auto& [name, hold] : holds) {
    if (hold.has_default_name && !hold.is_in_use) result["warnings"].push_back(foreign_hold(hold));
  }

  if (json) {
    print_json(result);
    return Exit::done;
  }
  for (const Json& item : result.at("pipelines")) print_listed(item);
  if (names.empty()) print_line(fmt::format("There are no pipelines in {}.", state.string()));
  for (const Json& warning : result.at("warnings")) print_line(describe(warning, ""));
  return Exit::done;
}

}  // namespace rowtide::cli
