#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "hub/pipelines/entries.h"
#include "hub/pipelines/pipeline_spec.h"

namespace rowtide::supervisor {

// Picks entities. An empty part of it matches any.
using Selector = EntityKey;
// An empty list picks all entities.
using Selectors = std::vector<Selector>;

// What some selectors have picked.
struct Chosen {
  std::set<EntityKey> entities;
  std::set<EntityKey> wildcards;  // The wildcards whose tables are all in `entities`.
};

// A pipeline as it is or could be, loaded and with its entities resolved. Changing a draft changes
// nothing else, and it talks to a server only where a call takes a Stop.
class Draft {
 public:
  // `tables` are those that wildcards are known to match. Throws if the spec does not load.
  Draft(PipelineSpec spec, LoadPolicy policy, std::vector<EntityRecord> records,
        std::set<TableName> tables);

  const PipelineSpec& spec() const { return spec_; }
  const LoadPolicy& policy() const { return policy_; }
  // Includes the desired states. The uploaded files that it names last as long as loaded().
  const PipelineConfig& config() const { return loaded_->config; }
  std::shared_ptr<const Loaded> loaded() const { return loaded_; }
  const Systems& systems() const { return *systems_; }
  const std::vector<Entity>& entities() const { return entities_; }
  std::optional<EntityRecord> record_of(const Entity& entity) const;
  // The wildcard that takes the table, or would if the table had no entry of its own.
  std::optional<EntityKey> wildcard_over(const EntityKey& key) const;

  // Throws hub::NotFound for a selector that picks nothing.
  Chosen choose(const Selectors& selectors) const;
  std::vector<Entity> entities_in(const std::set<EntityKey>& keys) const;

  // An entity that this adds is on hold, as "new".
  void edit_entries(const std::function<void(Entries&)>& edit, Variables given = {});
  void redefine(Submission submission);
  void set_desired_states(const std::map<EntityKey, DesiredState>& desired_states);
  void set_connector(Json connector) { spec_.connector = std::move(connector); }
  // Asks the source what the wildcards match, if there are any.
  void look_for_tables(Stop stop);

 private:
  void load();
  void settle_desired_states();
  void resolve();

  PipelineSpec spec_;
  LoadPolicy policy_;
  std::vector<EntityRecord> records_;
  std::set<TableName> tables_;
  std::shared_ptr<Loaded> loaded_;
  std::unique_ptr<Systems> systems_;
  std::vector<const EntityConfig*> wildcards_;  // `schema.*` comes before `*.*`.
  std::vector<Entity> entities_;
  RecordFinder finder_{{}, {}};
};

// As "sales.* -> mirror".
std::string label(const Selector& selector);

}  // namespace rowtide::supervisor
