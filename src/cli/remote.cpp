#include "cli/remote.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "cli/hub_client.h"
#include "cli/output.h"
#include "cli/status_text.h"

namespace rowtide::cli {
namespace {

std::string path_of_pipeline(const std::string& name) { return "/pipelines/" + valid_name(name); }

HubClient::Options client_options(const RemoteOptions& options, const LoadContext& context) {
  return {options.hub, options.hub_ca, context.variable("ROWTIDE_TOKEN").value_or("")};
}

// Carries out one command through a hub's API.
class RemoteCommand {
 public:
  RemoteCommand(const RemoteOptions& options, const LoadContext& context, bool json, Stop stop)
      : options_(options),
        context_(context),
        json_(json),
        hub_(client_options(options, context), stop) {}

  Exit run() const {
    switch (options_.action) {
      case RemoteOptions::Action::apply:
        return apply();
      case RemoteOptions::Action::export_file:
        return export_file();
      case RemoteOptions::Action::start:
        return start();
      case RemoteOptions::Action::wait:
        return wait();
      case RemoteOptions::Action::remove:
        return remove();
      case RemoteOptions::Action::pause:
        return show(hub_.json("POST", path() + "/pause", selection()));
      default:
        return show(
            hub_.json("GET", options_.pipeline.empty() ? "/pipelines" : path() + "/status"));
    }
  }

 private:
  std::string path() const { return path_of_pipeline(name_of(options_.operand(), context_)); }

  Json selection() const {
    Json target = Json::object();
    if (!options_.target.empty()) target["target"] = options_.target;
    Json body = Json::object();
    for (const std::string& table : options_.tables) {
      body["entities"].emplace_back(target)["table"] = table;
    }
    if (options_.tables.empty() && !target.empty()) body["entities"].push_back(target);
    return body;
  }

  Exit apply() const {
    const UncheckedFile file = read_unchecked(options_.operand(), context_);
    const std::string own = path_of_pipeline(file.name);
    const std::string query =
        fmt::format("?start={}&confirm_empty={}", !options_.no_start, options_.confirm_empty);
    const Json body = {{"yaml", file.text}, {"variables", file.variables}};
    warn_of_consequences(own + "/preview" + query, body);
    hub_.json("PUT", own + query, body);
    return show(hub_.json("GET", own + "/status"));
  }

  void warn_of_consequences(const std::string& preview, const Json& body) const {
    try {
      const Json foreseen = hub_.json("POST", preview, body);
      for (const Json& entity : foreseen.at("entities")) {
        for (const Json& warning : entity.at("warnings")) {
          log::warn_sparingly(entity_label(entity), warning.get<Problem>());
        }
      }
    } catch (const Error& error) {
      // A new pipeline has no saved file to compare with. The hub is another process, so the code
      // is all that tells this refusal from the others.
      if (error.problem().code != "pipeline.not_found") throw;
    }
  }

  Exit export_file() const {
    const std::string text = hub_.text("GET", path() + "/export");
    json_ ? print_json({{"ok", true}, {"yaml", text}}) : fmt::print("{}", printable(text));
    return Exit::done;
  }

  Exit start() const {
    Json body = selection();
    if (options_.confirm_empty) body["confirm_empty"] = true;
    if (!options_.speed.empty()) body["speed"] = options_.speed;
    if (!options_.existing.empty()) body["existing"] = options_.existing;
    if (options_.copy_only) return await(hub_.json("POST", path() + "/copy", body));
    if (!options_.existing.empty()) body["from"] = "full-copy";
    if (!options_.from.empty()) body["from"] = options_.from;
    return show(hub_.json("POST", path() + "/start", body));
  }

  Exit await(const Json& started) const {
    const Json job = hub_.json("GET", path_of_job(started) + "?wait=true");
    const Json& result = job.at("result");
    if (result.is_null() && !job.at("problems").empty()) {
      throw Error(job.at("problems").get<std::vector<Problem>>());
    }
    if (result.is_null()) {
      throw Error({.code = "job.cancelled",
                   .summary = "The job was cancelled on the hub.",
                   .fix = "Run the command again."});
    }
    if (json_) print_json(result);
    const Json& entities = result.at("entities");
    for (const Json& entity : entities) {
      if (!json_) print_entity(entity, {});
    }
    if (result.at("ok") != true) return Exit::failed;
    const auto is_whole = [](const Json& entity) { return entity.at("quarantined") == "0"; };
    return std::ranges::all_of(entities, is_whole) ? Exit::done : Exit::quarantined;
  }

  std::string path_of_job(const Json& job) const {
    return fmt::format("{}/jobs/{}", path(), job.at("id").get<std::string>());
  }

  Exit wait() const {
    const Json job = hub_.json("POST", path() + "/wait", selection());
    try {
      return await(job);
    } catch (const Cancelled&) {
      cancel(job);
      throw;
    }
  }

  // The command has been stopped, so this needs a client of its own.
  void cancel(const Json& job) const {
    const Deadline deadline(std::chrono::seconds(2));
    try {
      HubClient(client_options(options_, context_), deadline.token())
          .json("POST", path_of_job(job) + "/cancel", Json::object());
    } catch (const std::exception& failure) {
      log::debug("hub", failure.what());  // The job ends by itself once the entities catch up.
    }
  }

  Exit remove() const {
    Json result{{"ok", true}, {"removed", nullptr}, {"left", Json::array()}};
    result.update(hub_.json("DELETE", fmt::format("{}?force={}", path(), options_.force)));
    report_removal(result, json_);
    return Exit::done;
  }

  Exit show(const Json& reply) const {
    if (json_) {
      Json result = {{"ok", true}};
      result.update(reply);
      print_json(result);
    } else if (reply.contains("pipelines")) {
      for (const Json& pipeline : reply.at("pipelines")) print_summary(pipeline);
      if (reply.at("pipelines").empty()) print_line("The hub has no pipelines.");
    } else {
      print_status(reply);
    }
    return Exit::done;
  }

  const RemoteOptions& options_;
  const LoadContext& context_;
  const bool json_;
  const HubClient hub_;
};

}  // namespace

Exit remote(const RemoteOptions& options, const LoadContext& context, bool json, Stop stop) {
  return RemoteCommand(options, context, json, stop).run();
}

}  // namespace rowtide::cli
