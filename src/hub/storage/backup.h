#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rowtide::hub {

// What a backup holds. The lists are names of pipelines.
struct BackupContents {
  std::vector<std::string> with_journal;
  // These pipelines were running, so a copy of the journal would not have matched the checkpoints.
  // They resync after a restore.
  std::vector<std::string> without_journal;
  // After the restore of a hub: its users, with the roles that they had.
  std::optional<std::map<std::string, std::string>> former_roles;
};

// Both fill a folder that must be new or empty, and leave it empty if they fail. Neither copies the
// hub's key. They throw Error.
BackupContents back_up(const std::filesystem::path& state, const std::filesystem::path& backup);
// Revokes every password, session and token, since a backup cannot know which of them were revoked
// after it was made.
BackupContents restore(const std::filesystem::path& backup, const std::filesystem::path& state);

}  // namespace rowtide::hub
