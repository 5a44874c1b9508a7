#include "cli/remote.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "base/log.h"
#include "cli/hub_client.h"
#include "cli/output.h"
#include "compat/debezium/connector_file.h"
#include "config/reading.h"
#include "config/variables.h"
#include "config/writing.h"
#include "hub/pipelines/normal_form.h"
#include "hub/pipelines/tree.h"

namespace rowtide::cli {
namespace {

// A pipeline file on this machine, ready to be sent to a hub.
struct LocalFile {
  std::string name;
  std::string text;
  supervisor::Variables variables;  // The ones that it names and our environment has.
};

std::string text_of_pipeline(const RemoteOptions& options, const LoadContext& context) {
  if (!is_connector_file(options.pipeline)) return read_file(options.pipeline);
  const ConvertedConnector connector = convert_connector_file(
      options.pipeline, options.kafka, options.offsets, Secrets::in_place, context);
  for (const Problem& warning : connector.warnings) log::warn(options.pipeline, warning);
  return to_yaml(connector.document);
}

LocalFile read_local(const RemoteOptions& options, const LoadContext& context) {
  const std::filesystem::path path = options.pipeline;
  LocalFile file{path.stem().string(), text_of_pipeline(options, context)};
  Report report(path.string());
  const Element document = parse_document(file.text, report);
  supervisor::tree::for_each_scalar(document, [&](const Element& value) {
    report.attempt(value.line, [&] {
      for (const std::string& name : supervisor::variables_in(value.text)) {
        if (const auto known = context.variable(name)) file.variables[name] = *known;
      }
    });
  });
  report.throw_if_any();
  for (const Element& section : document.children) {
    if (absl::EqualsIgnoreCase(section.key, "name")) {
      file.name = expand_variables(section.text, context);
    }
  }
  if (file.text.contains('\0')) file.text = to_yaml(document);  // It is in UTF-16.
  return file;
}

std::string path_of_pipeline(const std::string& name) {
  if (!is_valid_name(name)) {
    refuse_config("config.bad_name", fmt::format("{} is not a pipeline's name.", shown(name)),
                  "A name has only letters, digits, `_` and `-`. A file sets it with `name:`.");
  }
  return "/pipelines/" + name;
}

std::string grouped_count(const Json& digits) {
  return grouped(std::stoull(digits.get<std::string>()));
}

void print_summary(const Json& pipeline) {
  std::string line = fmt::format("{}: {}", pipeline.at("name").get<std::string>(),
                                 pipeline.at("health").get<std::string>());
  for (const auto& [state, count] : pipeline.at("counts").items()) {
    if (count != 0)
      line += fmt::format(", {} {}", grouped(count), state == "hold" ? "on hold" : state);
  }
  if (const std::uint64_t waiting = pipeline.at("needs_approval"); waiting > 0) {
    line += fmt::format(", {} waiting for approval", grouped(waiting));
  }
  print_line(fmt::format("{}, {:.0f}/s, lag {} ms, journal {} bytes", line,
                         pipeline.at("per_second").get<double>(), grouped(pipeline.at("lag_ms")),
                         grouped_count(pipeline.at("journal_bytes"))));
  if (!pipeline.at("problem").is_null()) print_line("  " + describe(pipeline.at("problem"), "  "));
}

void print_entity(const Json& entity, const Json& common_problem) {
  std::string line =
      fmt::format("  {}: {}", entity_label(entity), entity.at("state").get<std::string>());
  if (!entity.at("reason").is_null()) line += " (" + entity.at("reason").get<std::string>() + ')';
  if (const Json copy = entity.value("copy", Json()); !copy.is_null()) {
    line += fmt::format(", {} of about {} rows", grouped_count(copy.at("rows")),
                        grouped_count(copy.at("rows_expected")));
  } else {
    line +=
        fmt::format(", {} rows copied, {} changes applied", grouped_count(entity.at("rows_copied")),
                    grouped_count(entity.at("changes_applied")));
  }
  if (entity.at("quarantined") != "0") {
    line += fmt::format(", {} in quarantine", grouped_count(entity.at("quarantined")));
  }
  if (is_out_of_step(entity)) line += ", out of step";
  print_line(line);
  const Json& problem = entity.at("problem");
  if (!problem.is_null() && problem != common_problem)
    print_line("    " + describe(problem, "    "));
}

// Carries out one command through a hub's API.
class RemoteCommand {
 public:
  RemoteCommand(const RemoteOptions& options, const LoadContext& context, bool json, Stop stop)
      : options_(options),
        context_(context),
        json_(json),
        hub_({options.hub, options.hub_ca, context.variable("ROWTIDE_TOKEN").value_or("")}, stop) {}

  Exit run() const {
    switch (options_.action) {
      case RemoteOptions::Action::apply:
        return apply();
      case RemoteOptions::Action::export_file:
        return export_file();
      case RemoteOptions::Action::start:
        return start();
      case RemoteOptions::Action::pause:
        return show(hub_.json("POST", path() + "/pause", selection()));
      default:
        return show(
            hub_.json("GET", options_.pipeline.empty() ? "/pipelines" : path() + "/status"));
    }
  }

 private:
  // The operand is a file if it has a dot or a slash, which no pipeline's name has.
  std::string path() const {
    const std::string& given = options_.pipeline;
    const bool is_file = given.find_first_of("./") != std::string::npos;
    return path_of_pipeline(is_file ? read_local(options_, context_).name : given);
  }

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
    const LocalFile file = read_local(options_, context_);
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
          log::warn(entity_label(entity), warning.get<Problem>());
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
    const std::string id = started.at("id");
    const Json job = hub_.json("GET", fmt::format("{}/jobs/{}?wait=true", path(), id));
    if (!job.at("problems").empty()) throw Error(job.at("problems").get<std::vector<Problem>>());
    const Json& result = job.at("result");
    if (result.is_null()) {
      throw Error({.code = "job.cancelled",
                   .summary = "The copy was cancelled on the hub.",
                   .fix = "Run the command again."});
    }
    if (json_) print_json(result);
    for (const Json& entity : result.at("entities")) {
      if (!json_) print_entity(entity, {});
    }
    return result.at("ok") == true ? Exit::done : Exit::failed;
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
      print_summary(reply);
      for (const Json& entity : reply.at("entities")) print_entity(entity, reply.at("problem"));
    }
    return Exit::done;
  }

  const RemoteOptions& options_;
  const LoadContext& context_;
  const bool json_;
  const HubClient hub_;
};

}  // namespace

Exit remote(const RemoteOptions& options, const LoadContext& context, bool json) {
  const Interruption interruption(options.timeout);
  return interruption.guard(
      [&] { return RemoteCommand(options, context, json, interruption.token()).run(); });
}

}  // namespace rowtide::cli
