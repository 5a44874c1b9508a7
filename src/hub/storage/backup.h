#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rowtide::hub {

struct BackupContents {
  std::vector<std::string> with_journal;
  // These were running, so their journals would not have fitted their checkpoints. They resync
  // after a restore.
  std::vector<std::string> without_journal;
  // After the restore of a hub: its users, with the roles that they had.
  std::optional<std::map<std::string, std::string>> former_roles;
};

// Both make a folder that must be new or empty, whole or not at all, and leave out the hub's key.
// They throw Error.
BackupContents back_up(const std::filesystem::path& state, const std::filesystem::path& backup);
// A backup cannot tell which access was withdrawn after it was made, so this withdraws all of it.
BackupContents restore(const std::filesystem::path& backup, const std::filesystem::path& state);

}  // namespace rowtide::hub
