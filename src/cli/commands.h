#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/stop.h"
#include "cli/interruption.h"
#include "cli/pipeline_file.h"
#include "clients/http/server.h"
#include "compat/debezium/connector_file.h"
#include "config/load.h"
#include "engine/pipeline/state_folder.h"

namespace rowtide::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, usage = 2, quarantined = 3 };

// What every command that works on a pipeline gets.
struct Invocation {
  const LoadedPipeline& pipeline;
  const PipelineConfig& config;  // The pipeline's.
  const LoadContext& context;
  StateFolder& state;
  std::vector<std::string> tables;  // As typed. Empty: all of them.
  bool json = false;
  Interruption& interruption;
  std::stop_token stop;  // The interruption's.
};

enum class Until : std::uint8_t { stopped, caught_up, copied };
enum class QuarantineAction : std::uint8_t { list, retry, discard };

// Each command prints its result, and throws Error if it cannot get one.
// `metrics` is the address at which to serve metrics, or empty. `reload` reads the file again.
Exit run(const Invocation& invocation, Until until, const std::string& metrics,
         const std::function<LoadedPipeline()>& reload);
Exit check(const Invocation& invocation, Until until);
Exit plan(const Invocation& invocation, Until until);
Exit verify(const Invocation& invocation, bool repair);
Exit resync(const Invocation& invocation);
// With `keep`, the rows or values stay, and the entity stops asking about them.
Exit approve(const Invocation& invocation, bool keep);
Exit quarantine(const Invocation& invocation, QuarantineAction action);
Exit drop(const Invocation& invocation);
Exit convert(const ConvertedConnector& connector, bool json);
Exit connectors();

// Both are URLs, and empty for a hub on its own.
struct ClusterOptions {
  std::string store;
  std::string journal;
};

struct ServeOptions {
  http::ServerOptions server{.listen = "127.0.0.1:1717"};
  std::filesystem::path key_file;  // Empty: in the state folder.
  bool public_metrics = false;
  std::string kafka;  // For the connectors that Kafka Connect's routes register.
  ClusterOptions cluster;
};

// These work on a whole state folder.
Exit list(const std::filesystem::path& state, const LoadContext& context, bool json, Stop stop);
Exit serve(const std::filesystem::path& state, const ServeOptions& options,
           const LoadContext& context, bool json);
Exit setup_link(const std::filesystem::path& state, const ClusterOptions& cluster,
                const LoadContext& context, bool json);
Exit migrate(const std::filesystem::path& state, const ServeOptions& options,
             const LoadContext& context, bool json);
Exit backup(const std::filesystem::path& state, const std::filesystem::path& folder, bool json);
Exit restore(const std::filesystem::path& state, const std::filesystem::path& folder, bool json);

Exit completion(const std::string& shell);

}  // namespace rowtide::cli
