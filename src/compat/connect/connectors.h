#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "clients/http/message.h"
#include "compat/connect/properties.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api::connect {

// The state that a client has asked a connector to be in.
enum class Wanted : std::uint8_t { running, paused, stopped };

// What a pipeline's spec keeps of the connector that it was made from.
struct Registration {
  static Registration of(const supervisor::ManagedPipeline& pipeline);
  Json to_json() const;

  std::string name;
  ConnectorProperties properties;
  std::string offsets;  // See Worker.
  Wanted wanted = Wanted::running;
};

// A Supervisor::Upgrade for the pipelines that were registered as connectors.
void keep_debezium_defaults(supervisor::PipelineSpec& spec);

// A refusal with only a message, worded as Kafka Connect words it.
http::Refusal refusal(int status, std::string message);

// The pipelines that were registered as connectors, as Kafka Connect's routes work on them.
class Connectors {
 public:
  using Pipeline = supervisor::ManagedPipeline;

  Connectors(supervisor::Supervisor& supervisor, std::string kafka);

  std::vector<std::shared_ptr<Pipeline>> all() const;
  // Null if there is none.
  std::shared_ptr<Pipeline> find(const std::string& name) const;
  // Throws a 404.
  std::shared_ptr<Pipeline> at(const std::string& name) const;

  std::shared_ptr<Pipeline> create(Registration registration, Stop stop) const;
  void reconfigure(Pipeline& pipeline, const ConnectorProperties& sent, Stop stop) const;
  void set_wanted(Pipeline& pipeline, Wanted wanted, Stop stop) const;
  void remove(const Pipeline& pipeline, Stop stop) const;

  // These need the connector to be stopped.
  void set_offsets(Pipeline& pipeline, const Json& offsets, Stop stop) const;
  void reset_offsets(Pipeline& pipeline, Stop stop) const;

  Translation translation(const std::string& offsets = "") const;

 private:
  supervisor::Replacement replacement_for(const Registration& registration) const;

  supervisor::Supervisor& supervisor_;
  std::string kafka_;
};

}  // namespace rowtide::api::connect
