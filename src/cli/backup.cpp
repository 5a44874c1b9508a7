#include "hub/storage/backup.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"

namespace rowtide::cli {
namespace {

Exit report_backup(const std::string& done, const hub::BackupContents& contents, bool json) {
  if (json) {
    Json result{{"ok", true},
                {"with_journal", contents.with_journal},
                {"without_journal", contents.without_journal}};
    if (contents.former_roles) result["former_roles"] = *contents.former_roles;
    print_json(result);
    return Exit::done;
  }
  print_line(done);
  if (!contents.without_journal.empty()) {
    print_line("These pipelines were running at the backup, so they resync after a restore: " +
               absl::StrJoin(contents.without_journal, ", "));
  }
  print_line("A backup lacks the hub's key file, without which a hub cannot start from it.");
  if (contents.former_roles) {
    print_line(
        "Every session, token and password has ended, and every user is a viewer, since any may "
        "have been withdrawn after the backup. The hub prints a set-up link when it starts, as "
        "does `rowtide setup-link`. Its admin then gives the others their passwords and roles, "
        "and saves each channel that is to get notifications again.");
    for (const auto& [user, role] : *contents.former_roles) {
      print_line(fmt::format("  {} had the role {}", user, role));
    }
  }
  return Exit::done;
}

}  // namespace

Exit backup(const std::filesystem::path& state, const std::filesystem::path& folder, bool json) {
  return report_backup("The backup is in " + folder.string(), hub::back_up(state, folder), json);
}

Exit restore(const std::filesystem::path& state, const std::filesystem::path& folder, bool json) {
  return report_backup("The state is restored in " + state.string(), hub::restore(folder, state),
                       json);
}

}  // namespace rowtide::cli
