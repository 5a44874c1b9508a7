#include "cli/live_status.h"

#include <unistd.h>

#include <chrono>
#include <fstream>
#include <set>
#include <utility>

#include "api/routes/views.h"
#include "base/log.h"

namespace rowtide::cli {
namespace {

constexpr std::chrono::milliseconds status_interval{100};
constexpr std::chrono::seconds status_patience{5};

std::optional<Json> read_status_file(const StateFolder& state, bool is_final) {
  const Json file = Json::parse(std::ifstream(state.status_file()), nullptr, false);
  if (!file.is_object() || file.value("final", false) != is_final) return std::nullopt;
  return file.at("status");
}

void remove_status_file(const StateFolder& state) {
  std::error_code ignored;
  std::filesystem::remove(state.status_file(), ignored);
}

}  // namespace

Json status_of(Json heading, const Metrics& metrics) {
  heading.update(api::metrics_view(metrics));
  heading["waiting_for"] = metrics.whole.wait ? Json(*metrics.whole.wait) : Json();
  Json& entities = heading["entities"] = Json::array();
  for (const EntityMetrics& one : metrics.entities) {
    entities.push_back(Json::parse(api::entity_text(one)));
  }
  return heading;
}

StatusServer::StatusServer(std::filesystem::path state, std::function<Pipelines()> pipelines)
    : state_(std::move(state)),
      pipelines_(std::move(pipelines)),
      thread_([this](Stop stop) { answer_until(stop); }) {}

void StatusServer::answer_until(Stop stop) const {
  std::set<std::string> answered;
  for (bool is_final = false; !is_final;) {
    is_final = !sleep_unless_stopped(status_interval, stop);
    const Pipelines pipelines = pipelines_();
    for (const auto& [name, read] : pipelines) {
      // A file from before is the final status of an earlier process.
      if (answered.insert(name).second) remove_status_file(StateFolder(state_, name));
      write(name, read, is_final);
    }
    std::erase_if(answered, [&](const std::string& name) {
      if (!pipelines.contains(name)) remove_status_file(StateFolder(state_, name));
      return !pipelines.contains(name);
    });
  }
}

void StatusServer::write(const std::string& name, const std::function<Json()>& read,
                         bool is_final) const {
  const StateFolder state(state_, name);
  try {
    if (is_final && !exists(state.own_folder())) return remove_status_file(state);
    if (!is_final && exists(state.status_file())) return;
    Json status = read();
    status["pid"] = getpid();
    replace_file(state.status_file(), hub::to_line({{"final", is_final}, {"status", status}}));
  } catch (const std::exception& failure) {
    log::debug("pipeline", failure.what());  // Lanes report a state folder that is full.
  }
}

std::optional<Json> ask_for_status(const StateFolder& state,
                                   const std::function<bool()>& is_running, Stop stop) {
  if (!is_running()) return std::nullopt;
  std::filesystem::remove(state.status_file());
  const auto until = std::chrono::steady_clock::now() + status_patience;
  do {
    sleep_for(status_interval / 4, stop);
    if (std::optional<Json> status = read_status_file(state, /*is_final=*/false)) return status;
  } while (is_running() && std::chrono::steady_clock::now() < until);
  return std::nullopt;
}

std::optional<Json> final_status(const StateFolder& state) {
  return read_status_file(state, /*is_final=*/true);
}

}  // namespace rowtide::cli
