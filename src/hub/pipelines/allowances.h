#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "hub/json.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// What pipelines that are defined through the API may use of the hub's machine. Nothing is allowed
// until an admin allows it.
struct Allowances {
  bool allows_variable(const std::string& name) const;
  // Follows links and refuses "..", so that no path leads out of a folder.
  bool allows_file(const std::filesystem::path& file) const;

  std::vector<std::string> variables;  // Names for ${NAME}. "SHOP_*" matches by prefix.
  std::vector<std::string> folders;    // Absolute.
  bool programs = false;
  // Logging in as the hub itself: by its cloud role, its password files or a Unix socket.
  bool hub_identity = false;
};

void to_json(Json& out, const Allowances& allowances);
void from_json(const Json& in, Allowances& allowances);

Allowances load_allowances(HubStore& store);
void save_allowances(HubStore& store, const Allowances& allowances);

}  // namespace rowtide::hub
