#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hub/json.h"
#include "hub/storage/hub_store.h"
#include "hub/storage/vault.h"

namespace rowtide::hub {

// A pipeline spec in its stored form.
struct SavedPipeline {
  std::string name;
  std::string definition;       // With its secrets. It is stored encrypted.
  Json state = Json::object();  // The revision and the desired states. Never secrets.
};

// The pipelines that the hub resumes after a restart. Safe to call from several threads.
class SavedPipelines {
 public:
  SavedPipelines(HubStore& store, const Vault& vault) : store_(store), vault_(vault) {}

  std::vector<SavedPipeline> all() const;
  std::optional<SavedPipeline> find(const std::string& name) const;
  void save(const SavedPipeline& pipeline);
  void remove(const std::string& name);

 private:
  SavedPipeline open(const Json& record) const;

  HubStore& store_;
  const Vault& vault_;
};

}  // namespace rowtide::hub
