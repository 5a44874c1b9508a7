#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/stop.h"
#include "config/pipeline.h"
#include "engine/pipeline/state_folder.h"
#include "hub/json.h"

namespace rowtide::cli {

// The pipelines of a state folder, as a process that does not run them sees them. It waits for no
// server and takes no lock.
class FolderView {
 public:
  explicit FolderView(std::filesystem::path root);

  const std::filesystem::path& root() const { return root_; }
  const std::set<std::string>& names() const { return names_; }
  bool has(const std::string& name) const { return names_.contains(name) || is_running(name); }
  bool is_on_hub(const std::string& name) const { return hub_holds_.contains(name); }
  bool is_running(const std::string& name) const;

  // In the form of a hub's status, with "running", "pid" and "on_hub". Its health may also be
  // "stopped". A process that does not answer within a few seconds is an error.
  Json status(const std::string& name, Stop stop) const;

 private:
  Json saved_status(StateFolder& state, const std::optional<Problem>& problem) const;

  std::filesystem::path root_;
  std::set<std::string> names_;
  std::map<std::string, std::map<EntityKey, DesiredState>> hub_holds_;  // By the hub's pipelines.
};

inline constexpr std::string_view unresponsive_code = "pipeline.unresponsive";

// The Error for a pipeline that the folder does not have.
Error not_in_folder(const FolderView& folder, const std::string& name);

}  // namespace rowtide::cli
