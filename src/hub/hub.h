#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "engine/pipeline/state_folder.h"
#include "hub/alerts/notifications.h"
#include "hub/storage/hub_store.h"
#include "hub/storage/saved_pipelines.h"
#include "hub/storage/vault.h"

namespace rowtide::hub {

// The storage and services that the parts of a hub share. It outlives all of those parts.
struct Hub {
  Hub(std::filesystem::path state_folder, std::unique_ptr<HubStore> own_store,
      const std::filesystem::path& key_file)
      : state(std::move(state_folder)), store(std::move(own_store)), vault(key_file, *store) {}

  const std::filesystem::path state;
  // Opens a pipeline's state. A cluster replaces it before any pipeline is made.
  std::function<std::unique_ptr<PipelineState>(const std::string& pipeline)> state_of =
      [this](const std::string& pipeline) {
        return std::make_unique<StateFolder>(state, pipeline);
      };
  const std::unique_ptr<HubStore> store;
  const Vault vault;
  SavedPipelines pipelines{*store, vault};
  Notifications notifications{*store};
};

}  // namespace rowtide::hub
