#include "connectors/singlestore/source/server.h"

#include <algorithm>
#include <utility>

#include "connectors/singlestore/dialect.h"
#include "connectors/singlestore/source/settings.h"

namespace rowtide::singlestore {
namespace {

// Has the server send vectors as JSON text, and describe columns as a MySQL client expects.
Endpoint with_plain_results(Endpoint endpoint) {
  constexpr std::string_view setting = "session_variables";
  std::vector<std::string> variables = endpoint.settings.list(setting);
  variables.emplace_back("vector_type_project_format=JSON");
  variables.emplace_back("enable_extended_types_metadata=0");
  const std::vector<SettingSpec> specs = source_settings();
  endpoint.settings.set_list(*std::ranges::find(specs, setting, &SettingSpec::name),
                             std::move(variables));
  return endpoint;
}

}  // namespace

Server::Server(const Endpoint& endpoint)
    : cluster_(with_plain_results(endpoint), dialect()),
      readers_(static_cast<std::size_t>(settings().integer("max_connections")),
               [this](Stop stop) { return connect(stop); }) {}

}  // namespace rowtide::singlestore
