#pragma once

#include <string>

#include "compat/debezium/connector_file.h"
#include "hub/pipelines/definition.h"

// A connector's configuration, between Kafka Connect's JSON and a pipeline's document.

namespace rowtide::api::connect {

// What stands for a secret in a reply, and for the stored one in a request.
inline constexpr std::string_view hidden = "********";

// A null removes a property of `base`.
ConnectorProperties properties_in(const Json& config, ConnectorProperties base = {});
// With its secrets hidden.
Json shown_properties(const ConnectorProperties& properties);

// Turns a connector's properties into a pipeline file, within the hub's allowances.
class Translation {
 public:
  Translation(supervisor::LoadPolicy policy, Worker worker);

  supervisor::Submission submission(const ConnectorProperties& properties) const;
  std::vector<Problem> warnings(const ConnectorProperties& properties) const;
  // What is wrong with the properties, and then what the source has to say about connecting.
  std::vector<PropertyProblem> problems(const ConnectorProperties& properties, Stop stop) const;

  // Puts the stored secrets in place of hidden ones, unless they would go to another server.
  ConnectorProperties with_stored_secrets(ConnectorProperties sent,
                                          const ConnectorProperties& stored) const;

 private:
  LoadContext context() const;

  supervisor::LoadPolicy policy_;
  Worker worker_;
};

}  // namespace rowtide::api::connect
