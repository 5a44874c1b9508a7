#include "hub/storage/saved_pipelines.h"

#include "hub/storage/records.h"

namespace rowtide::hub {

SavedPipeline SavedPipelines::open(const Json& record) const {
  const std::string name = record.at("name");
  const std::string sealed = record.at("definition");
  return {name, vault_.open(sealed, "pipelines/" + name), record.at("state")};
}

std::vector<SavedPipeline> SavedPipelines::all() const {
  std::vector<SavedPipeline> pipelines;
  for (const Json& record : Records<Json>(store_, "pipelines").all()) {
    pipelines.push_back(open(record));
  }
  return pipelines;
}

std::optional<SavedPipeline> SavedPipelines::find(const std::string& name) const {
  const std::optional<Json> record = Records<Json>(store_, "pipelines").find(name);
  return record ? std::optional(open(*record)) : std::nullopt;
}

void SavedPipelines::save(const SavedPipeline& pipeline) {
  Records<Json>(store_, "pipelines")
      .put(pipeline.name,
           {{"name", pipeline.name},
            {"definition", vault_.seal(pipeline.definition, "pipelines/" + pipeline.name)},
            {"state", pipeline.state}});
}

void SavedPipelines::remove(const std::string& name) { store_.remove("pipelines", name); }

}  // namespace rowtide::hub
