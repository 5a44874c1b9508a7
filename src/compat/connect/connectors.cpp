#include "compat/connect/connectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"
#include "compat/debezium/defaults.h"
#include "hub/errors.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"
#include "mapping/hiding.h"

namespace rowtide::api::connect {
namespace {

using supervisor::Draft;
using supervisor::Emptying;

constexpr std::array<std::string_view, 3> wanted_names{"running", "paused", "stopped"};

// Runs `work`, and reports its failure as Connect reports a bad configuration: with status 400 and
// one heading. A refusal that has a status of its own keeps it.
auto as_configuration(const auto& work) {
  try {
    return work();
  } catch (const http::Refusal&) {
    throw;
  } catch (const hub::Refused&) {
    throw;
  } catch (const Error& error) {
    std::vector<Problem> problems = error.problems();
    const std::string heading =
        fmt::format("Connector configuration is invalid and contains the following {} error(s):",
                    problems.size());
    problems.insert(problems.begin(), {.code = "config.invalid", .summary = heading});
    throw http::Refusal(400, std::move(problems));
  }
}

void require_own_name(Registration& registration) {
  if (registration.properties.emplace("name", registration.name).first->second !=
      registration.name) {
    throw refusal(400, "Connector name in 'config' does not match the connector's name");
  }
}

Registration stopped_registration(const supervisor::ManagedPipeline& pipeline) {
  Registration registration = Registration::of(pipeline);
  if (registration.wanted == Wanted::stopped) return registration;
  throw refusal(400, fmt::format("Connectors must be in the STOPPED state before their offsets can "
                                 "be modified. Use PUT /connectors/{}/stop",
                                 registration.name));
}

// A connector's own masks are settings of its target. So a rule of an entity came through the
// pipeline's routes, and translating the properties again would lose it.
void require_no_added_masks(supervisor::ManagedPipeline& pipeline) {
  const std::optional<Draft> draft = pipeline.stored.draft_if_loadable();
  if (!draft) return;
  for (const EntityConfig& entity : draft->config().entities) {
    for (const ColumnRule& rule : entity.rules.columns) {
      if (!is_hiding(rule)) continue;
      throw refusal(409, fmt::format("The pipeline {} has a rule that hides the column {}, which "
                                     "the connector's properties would replace. Make the change in "
                                     "the pipeline, or pause it and remove that rule first",
                                     pipeline.stored.name(), rule.column));
    }
  }
}

}  // namespace

Registration Registration::of(const supervisor::ManagedPipeline& pipeline) {
  const auto spec = pipeline.stored.spec();
  const Json& stored = spec->connector;
  const auto* wanted = std::ranges::find(wanted_names, stored.at("wanted").get<std::string>());
  return {stored.at("name"), stored.at("properties").get<ConnectorProperties>(),
          stored.at("offsets"), static_cast<Wanted>(wanted - wanted_names.begin())};
}

Json Registration::to_json() const {
  return {{"name", name},
          {"properties", properties},
          {"offsets", offsets},
          {"wanted", wanted_names.at(static_cast<std::size_t>(wanted))}};
}

// The first release left out of a connector's document the settings of Debezium that were then a
// pipeline's defaults too.
void keep_debezium_defaults(supervisor::PipelineSpec& spec) {
  Element& document = spec.definition.document;
  if (spec.connector.is_null() || supervisor::tree::find(document, "targets.kafka") == nullptr ||
      supervisor::tree::find(document, "targets.kafka.truncates") != nullptr) {
    return;
  }
  const Json& properties = spec.connector.at("properties");
  translation::add_debezium_defaults(document, "",
                                     properties.value("producer.override.security.protocol", ""));
}

http::Refusal refusal(int status, std::string message) {
  return {status, Problem{.code = "connect.refused", .summary = std::move(message)}};
}

Connectors::Connectors(supervisor::Supervisor& supervisor, std::string kafka)
    : supervisor_(supervisor), kafka_(std::move(kafka)) {}

std::vector<std::shared_ptr<Connectors::Pipeline>> Connectors::all() const {
  auto pipelines = supervisor_.all();
  std::erase_if(pipelines, [](const auto& one) { return one->stored.spec()->connector.is_null(); });
  return pipelines;
}

std::shared_ptr<Connectors::Pipeline> Connectors::find(const std::string& name) const {
  for (const auto& pipeline : all()) {
    if (pipeline->stored.spec()->connector.at("name") == name) return pipeline;
  }
  return nullptr;
}

std::shared_ptr<Connectors::Pipeline> Connectors::at(const std::string& name) const {
  if (auto pipeline = find(name)) return pipeline;
  throw refusal(404, fmt::format("Connector {} not found", name));
}

Translation Connectors::translation(const std::string& offsets) const {
  return {supervisor_.policy(), {.kafka = kafka_, .offsets = offsets}};
}

supervisor::Replacement Connectors::replacement_for(const Registration& registration) const {
  const Translation translating = translation(registration.offsets);
  for (const Problem& warning : translating.warnings(registration.properties)) {
    log::warn(registration.name, warning);
  }
  return {.submission = translating.submission(registration.properties),
          .starts = registration.wanted == Wanted::running,
          .connector = std::make_optional(registration.to_json())};
}

std::shared_ptr<Connectors::Pipeline> Connectors::create(Registration registration,
                                                         Stop stop) const {
  const auto taken = fmt::format("Connector {} already exists", registration.name);
  if (find(registration.name)) throw refusal(409, taken);
  require_own_name(registration);
  return as_configuration([&] {
    supervisor::Replacement first = replacement_for(registration);
    const std::string name = supervisor::tree::text_at(first.submission.document, "name");
    if (supervisor_.find(name)) throw refusal(409, taken);
    return supervisor_.create(name, std::move(first), stop);
  });
}

void Connectors::reconfigure(Pipeline& pipeline, const ConnectorProperties& sent, Stop stop) const {
  Registration registration = Registration::of(pipeline);
  const ConnectorProperties stored = std::exchange(registration.properties, sent);
  require_own_name(registration);
  require_no_added_masks(pipeline);
  as_configuration([&] {
    registration.properties =
        translation(registration.offsets).with_stored_secrets(registration.properties, stored);
    pipeline.editor.replace(replacement_for(registration), stop);
  });
}

void Connectors::set_wanted(Pipeline& pipeline, Wanted wanted, Stop stop) const {
  Registration registration = Registration::of(pipeline);
  registration.wanted = wanted;
  if (wanted == Wanted::running && !pipeline.stored.draft().config().follows) {
    require_no_added_masks(pipeline);
    as_configuration([&] { pipeline.editor.replace(replacement_for(registration), stop); });
    return;
  }
  const auto steer = [&](Draft& draft) {
    draft.set_connector(registration.to_json());
    wanted == Wanted::running ? start(draft, draft.choose({}), {}) : pause(draft, draft.choose({}));
  };
  as_configuration([&] { pipeline.editor.change(steer, Emptying::unconfirmed, stop); });
  if (wanted == Wanted::running) return;
  pipeline.host.jobs().cancel([](const supervisor::Job& job) { return job.kind == "copy"; });
}

void Connectors::remove(const Pipeline& pipeline, Stop stop) const {
  supervisor_.remove(pipeline.stored.name(), supervisor::Force::no, stop);
}

void Connectors::set_offsets(Pipeline& pipeline, const Json& offsets, Stop stop) const {
  Registration registration = stopped_registration(pipeline);
  if (pipeline.stored.state().store().pipeline()) {
    throw refusal(400,
                  "Offsets can be set only before the connector first runs, because the source "
                  "has discarded the log that it has read");
  }
  require_no_added_masks(pipeline);
  registration.offsets = hub::to_line(offsets);
  as_configuration([&] { pipeline.editor.replace(replacement_for(registration), stop); });
}

void Connectors::reset_offsets(Pipeline& pipeline, Stop stop) const {
  Registration registration = stopped_registration(pipeline);
  const bool had_offsets = !std::exchange(registration.offsets, "").empty();
  if (had_offsets) require_no_added_masks(pipeline);
  const auto begin_anew = [&](Draft& draft) {
    if (had_offsets) draft.redefine(translation().submission(registration.properties));
    draft.set_connector(registration.to_json());
    std::map<EntityKey, DesiredState> desired_states = draft.spec().desired_states;
    for (auto& [key, desired] : desired_states) desired = {.hold = Hold::added};
    draft.set_desired_states(desired_states);
  };
  as_configuration([&] { pipeline.editor.reset(begin_anew, stop); });
}

}  // namespace rowtide::api::connect
