#include "compat/connect/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sdk/source.h"

namespace rowtide::api::connect {

ConnectorProperties properties_in(const Json& config, ConnectorProperties base) {
  for (const auto& [name, value] : config.items()) {
    if (value.is_structured()) {
      refuse_config("config.bad_value", fmt::format("{} must be a string.", shown(name)),
                    "Write a list as one string, with commas.");
    }
    base.erase(name);
    if (!value.is_null()) base[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return base;
}

Json shown_properties(const ConnectorProperties& properties) {
  Json config = Json::object();
  for (const auto& [name, value] : properties) {
    config[without_salt(name)] = is_secret_property(name) ? std::string(hidden) : value;
  }
  return config;
}

Translation::Translation(supervisor::LoadPolicy policy, Worker worker)
    : policy_(std::move(policy)), worker_(std::move(worker)) {}

LoadContext Translation::context() const {
  return {policy_.own.connectors,
          [this](const std::string& name) { return policy_.variable(name); }};
}

supervisor::Submission Translation::submission(const ConnectorProperties& properties) const {
  return {convert_connector(properties, worker_, Secrets::in_place, context()).document};
}

std::vector<Problem> Translation::warnings(const ConnectorProperties& properties) const {
  return convert_connector(properties, worker_, Secrets::in_place, context()).warnings;
}

std::vector<PropertyProblem> Translation::problems(const ConnectorProperties& properties,
                                                   Stop stop) const {
  std::vector<PropertyProblem> found = check_connector(properties, worker_, context());
  if (!found.empty()) return found;
  try {
    const supervisor::Loaded loaded = policy_.load(submission(properties).document);
    const SourceConfig& source = loaded.config.source;
    require_passed(source.connector->make_source({source.endpoint, loaded.config.name})
                       ->check_connection(stop));
  } catch (const Error& error) {
    for (const Problem& problem : error.problems()) found.push_back({"database.hostname", problem});
  }
  return found;
}

ConnectorProperties Translation::with_stored_secrets(ConnectorProperties sent,
                                                     const ConnectorProperties& stored) const {
  std::vector<std::string> kept;
  for (const auto& [name, value] : stored) {
    const std::string as_shown = without_salt(name);
    if (as_shown != name && sent.contains(as_shown)) {
      sent.emplace(name, sent.at(as_shown));
      sent.erase(as_shown);
    } else if (is_secret_property(name) && sent.contains(name) && sent.at(name) == hidden) {
      sent[name] = value;
      kept.push_back(name);
    }
  }
  if (kept.empty()) return sent;

  Element before = supervisor::define(submission(stored), {}, policy_).document;
  Element after = supervisor::define(submission(sent), {}, policy_).document;
  for (const supervisor::End& end : supervisor::ends_of(after)) {
    if (is_same_place(end, *end.in(before), policy_.own.connectors)) continue;
    for (const std::string& name : kept) {
      if (name.starts_with("producer.") != end.is_source)
        throw Error(supervisor::secret_needed(shown(name)));
    }
  }
  return sent;
}

}  // namespace rowtide::api::connect
