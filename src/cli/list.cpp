#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/threads.h"
#include "cli/commands.h"
#include "cli/holds.h"
#include "cli/last_run.h"
#include "cli/output.h"

namespace rowtide::cli {
namespace {

// One pipeline's item of the list, and what its source has told.
struct Listed {
  Json item;
  Survey survey;
};

// Until a source says more, the slot is as the state and the running process know it.
Json recorded_slot(const std::optional<std::string>& hold, const Json& slot_bytes) {
  if (hold == "") return {};
  return {{"name", hold ? Json(hold->substr(0, hold->find(' '))) : Json()},
          {"bytes", slot_bytes.is_null() ? Json() : Json::parse(slot_bytes.get<std::string>())},
          {"in_use", nullptr}};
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
  const std::optional<std::string> hold = hold_of(state);
  item["slot"] = recorded_slot(hold, status.at("slot_bytes"));
  if (hold == "" || folder.is_on_hub(name)) return listed;
  try {
    listed.survey = survey(recall_pipeline(state, context), folder, stop);
    const auto is_its = [&](const HoldOnSource& one) { return one.name == hold; };
    if (std::ranges::none_of(listed.survey.holds, is_its)) item["slot"] = nullptr;
  } catch (const Error& error) {
    item["warnings"].push_back(error.problem());
  }
  return listed;
}

// One pipeline's source also shows the slots of those that could not ask it.
Json list_all(const FolderView& folder, const LoadContext& context, Stop stop) {
  const std::vector<std::string> names(folder.names().begin(), folder.names().end());
  std::vector<Listed> all(names.size());
  const auto list_at = [&](std::size_t index, Stop thread_stop) {
    all[index] = list_one(folder, names[index], context, thread_stop);
  };
  for_each_in_parallel(names.size(), /*threads=*/16, list_at, stop);

  std::map<std::string, HoldOnSource> owned;    // By pipeline.
  std::map<std::string, HoldOnSource> foreign;  // By name.
  for (const auto& [item, found] : all) {
    for (const HoldOnSource& hold : found.holds) {
      const auto owner = found.owners.find(hold.name);
      (owner == found.owners.end() ? foreign[hold.name] : owned[owner->second]) = hold;
    }
  }
  Json result{{"ok", true}, {"pipelines", Json::array()}, {"warnings", Json::array()}};
  for (auto& [item, found] : all) {
    const StateFolder state(folder.root(), item.at("name"));
    if (owned.contains(state.name())) {
      const HoldOnSource& hold = owned.at(state.name());
      item["slot"] = recorded_slot(hold.name, {});
      item["slot"].update({{"bytes", hold.bytes}, {"in_use", hold.is_in_use}});
      if (!hold.is_in_use && item.at("running") == false && !folder.is_on_hub(state.name())) {
        item["warnings"] = Json::array({idle_hold(hold, state, context)});
      }
    }
    result["pipelines"].push_back(std::move(item));
  }
  for (const auto& [name, hold] : foreign) {
    if (hold.has_default_name && !hold.is_in_use) result["warnings"].push_back(foreign_hold(hold));
  }
  return result;
}

std::string slot_text(const Json& slot) {
  if (slot.is_null()) return "nothing on its source";
  if (slot.at("name").is_null()) return "not known until it runs again";
  const Json& bytes = slot.at("bytes");
  return fmt::format("the slot {}, with {} of log", slot.at("name").get<std::string>(),
                     bytes.is_null() ? "an unknown amount" : size_text(bytes));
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
  print_line("  Holds:  " + slot_text(item.at("slot")));
  for (const Json& warning : item.at("warnings")) print_line("  " + describe(warning, "  "));
}

}  // namespace

Exit list(const std::filesystem::path& state, const LoadContext& context, bool json, Stop stop) {
  const Json result = list_all(FolderView(state), context, stop);
  if (json) {
    print_json(result);
    return Exit::done;
  }
  for (const Json& item : result.at("pipelines")) print_listed(item);
  if (result.at("pipelines").empty())
    print_line(fmt::format("There are no pipelines in {}.", state.string()));
  for (const Json& warning : result.at("warnings")) print_line(describe(warning, ""));
  return Exit::done;
}

}  // namespace rowtide::cli
