#include "config/endpoints.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <set>
#include <utility>

#include "config/specs.h"
#include "config/url.h"

namespace rowtide {
namespace {

enum class EndpointRole : std::uint8_t { source, target };

bool can_play(const Connector& connector, EndpointRole role) {
  return role == EndpointRole::source ? connector.make_source != nullptr
                                      : connector.make_target != nullptr;
}

const Connector& connector_for(const std::string& scheme, EndpointRole role,
                               const LoadContext& context) {
  const Connector* named = nullptr;
  std::vector<std::string> usable;
  for (const Connector& connector : context.connectors) {
    for (const std::string_view known : connector.schemes) {
      if (known == scheme) named = &connector;
      if (can_play(connector, role)) usable.emplace_back(known);
    }
  }
  if (named == nullptr) {
    refuse_config("config.unknown_scheme", fmt::format("Unknown URL scheme {}.", shown(scheme)),
                  suggest(scheme, usable));
  }
  if (!can_play(*named, role)) {
    refuse_config("config.unsupported_role",
                  fmt::format("{} cannot be a {}.", named->title,
                              role == EndpointRole::source ? "source" : "target"),
                  fmt::format("Use one of: {}.", absl::StrJoin(usable, ", ")));
  }
  return *named;
}

// Every setting of one end of the pipeline, whether the URL or the long form gives it.
std::vector<SettingSpec> specs_for(const Connector& connector, EndpointRole role) {
  std::vector<SettingSpec> specs =
      role == EndpointRole::source ? connector.source_settings : connector.target_settings;
  for (const SettingSpec& spec : endpoint_settings()) specs.push_back(spec);
  if (role == EndpointRole::target) {
    for (const SettingSpec& spec : common_target_settings()) specs.push_back(spec);
  }
  return specs;
}

bool answers_to(const SettingSpec& spec, const std::string& name) {
  const auto same = [&](std::string_view own) {
    return absl::EqualsIgnoreCase({own.data(), own.size()}, name);
  };
  return same(spec.name) || std::ranges::any_of(spec.aliases, same);
}

void apply_parameters(const Url& url, int line, Specs specs, Settings& settings,
                      FieldReader& reader) {
  std::vector<std::string> names;
  add_names(names, specs);
  std::set<std::string_view> given;
  for (const Url::Parameter& parameter : url.parameters) {
    const auto spec = std::ranges::find_if(
        specs, [&](const SettingSpec& known) { return answers_to(known, parameter.name); });
    if (spec == specs.end() && parameter.suspect) {
      reader.report().add(line, "config.unknown_key",
                          "The URL has an unknown parameter, which may be a piece of a password.",
                          "In a password, write ? and & as %3F and %26. Valid parameters: " +
                              absl::StrJoin(names, ", ") + '.');
    } else if (spec == specs.end()) {
      reader.report().add(line, "config.unknown_key",
                          fmt::format("Unknown URL parameter {}.", shown(parameter.name)),
                          suggest(parameter.name, names));
    } else if (!given.insert(spec->name).second) {
      reader.report().add(line, "config.duplicate_key",
                          fmt::format("The URL gives `{}` twice.", spec->name),
                          "Keep one of them.");
    } else {
      reader.report().attempt(line, [&] { reader.set(*spec, parameter.value, settings); });
    }
  }
}

const Element* url_of(const Element& node, FieldReader& reader) {
  const Element* url = &node;
  if (node.shape == Element::Shape::map) {
    const auto found = std::ranges::find_if(node.children, [](const Element& entry) {
      return absl::EqualsIgnoreCase(entry.key, "url");
    });
    if (found == node.children.end()) {
      reader.report().add(node.line, "config.missing_key",
                          fmt::format("{} has no `url`.", shown(node.key)),
                          "Add url: scheme://user@host:port/database");
      return nullptr;
    }
    url = &*found;
  }
  const bool is_text =
      reader.expect(*url, Element::Shape::scalar, "A URL", "scheme://user@host:port/database");
  return is_text ? url : nullptr;
}

SourceConfig read_endpoint(const Element& node, EndpointRole role, FieldReader& reader) {
  SourceConfig config;
  Url url;
  const Element* url_node = url_of(node, reader);
  if (url_node != nullptr) {
    reader.report().attempt(url_node->line, [&] {
      url = parse_url(url_node->text, reader.context());
      config.connector = &connector_for(url.endpoint.scheme, role, reader.context());
    });
  }

  // If the URL named no connector, the keys of all connectors count as known.
  std::vector<std::string> known{"url"};
  for (const Connector& connector : reader.context().connectors) {
    if (config.connector == nullptr || config.connector == &connector) {
      add_names(known, specs_for(connector, role));
    }
  }
  const Fields fields = node.shape == Element::Shape::map ? reader.fields(node, known) : Fields{};
  const std::vector<SettingSpec> specs =
      specs_for(config.connector != nullptr ? *config.connector : Connector{}, role);
  Settings settings(specs);
  if (config.connector != nullptr) apply_parameters(url, url_node->line, specs, settings, reader);
  reader.apply(fields, specs, settings);

  config.endpoint = std::move(url.endpoint);
  if (settings.has("user")) config.endpoint.user = settings.text("user");
  if (settings.has("password")) config.endpoint.password = settings.text("password");
  if (settings.has("database")) config.endpoint.database = settings.text("database");
  config.endpoint.settings = std::move(settings);
  return config;
}

}  // namespace

SourceConfig read_source(const Element& node, FieldReader& reader) {
  return read_endpoint(node, EndpointRole::source, reader);
}

TargetConfig read_target(const Element& node, FieldReader& reader) {
  auto [connector, endpoint] = read_endpoint(node, EndpointRole::target, reader);
  const bool allow_emptying = endpoint.settings.flag("allow_emptying");
  std::optional<Atomicity> atomicity;
  if (endpoint.settings.has("atomicity"))
    atomicity = chosen<Atomicity>(endpoint.settings, common_target_settings(), "atomicity");
  return {node.key, connector, std::move(endpoint), allow_emptying, atomicity};
}

}  // namespace rowtide
