#include "hub/storage/backup.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <list>

#include "clients/sqlite/copy.h"
#include "engine/pipeline/state_folder.h"
#include "hub/alerts/channels.h"
#include "hub/auth/accounts.h"
#include "hub/auth/audit_log.h"
#include "hub/json.h"
#include "hub/storage/sqlite_hub_store.h"

namespace rowtide::hub {
namespace {

namespace fs = std::filesystem;

constexpr int backup_format = 1;
constexpr const char* manifest_name = "backup.json";
constexpr const char* hub_store_name = "hub.db";

[[noreturn]] void refuse_backup(const std::string& code, std::string summary, std::string fix) {
  throw Error({.code = "backup." + code, .summary = std::move(summary), .fix = std::move(fix)});
}

std::vector<std::string> pipelines_in(const fs::path& state) {
  std::vector<std::string> names;
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(state / "pipelines", none)) {
    if (fs::exists(entry.path() / "journal.db")) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> files_of(const fs::path& state, const BackupContents& contents) {
  std::vector<std::string> files;
  for (const char* store : {hub_store_name, "store.db"}) {
    if (fs::exists(state / store)) files.emplace_back(store);
  }
  for (const std::string& name : contents.with_journal) {
    files.push_back("pipelines/" + name + "/journal.db");
  }
  return files;
}

// Copies `files` into `to` and calls `finish`. The folder may hold a key file but nothing else. If
// anything fails, what was copied is removed.
void copy_files(const fs::path& from, const std::vector<std::string>& files, const fs::path& to,
                const std::function<void()>& finish) {
  if (fs::create_directories(to)) fs::permissions(to, fs::perms::owner_all);
  const auto contents = [&] {
    std::vector<fs::path> paths(fs::directory_iterator(to), {});
    std::erase_if(paths, [](const fs::path& path) {
      return path.extension() == ".key" || path.filename() == "lost+found";
    });
    return paths;
  };
  if (!contents().empty()) {
    refuse_backup("not_empty", fmt::format("The folder {} is not empty.", to.string()),
                  "Name a new folder, or move that one away. Nothing is ever overwritten.");
  }
  try {
    for (const std::string& file : files) {
      fs::create_directories((to / file).parent_path());
      sqlite::copy_database(from / file, to / file);
    }
    finish();
  } catch (...) {
    for (const fs::path& path : contents()) fs::remove_all(path);
    throw;
  }
}

Json read_manifest(const fs::path& backup) {
  Json manifest = Json::parse(std::ifstream(backup / manifest_name), nullptr, false);
  if (!manifest.is_object() || !manifest["format"].is_number() || !manifest["files"].is_array()) {
    refuse_backup("not_a_backup", fmt::format("{} is not a finished backup.", backup.string()),
                  "Name the folder that `rowtide backup` made, with its backup.json.");
  }
  if (manifest["format"] > backup_format) {
    refuse_backup("too_new", fmt::format("A later release of Rowtide made {}.", backup.string()),
                  "Run that release, or a later one.");
  }
  return manifest;
}

// Revokes all access in a temporary copy, and only then renames it. So the old credentials never
// work, even if the process is killed midway.
std::map<std::string, std::string> restore_hub_store(const fs::path& backup,
                                                     const fs::path& state) {
  const fs::path draft = state / "restoring";
  fs::create_directory(draft);
  sqlite::copy_database(backup / hub_store_name, draft / hub_store_name);
  std::map<std::string, std::string> roles;
  {
    const auto store = open_sqlite_hub_store(draft);
    Channels::hold_all(*store);
    for (const User& user : Accounts(*store).revoke_everything()) {
      roles[user.name] = to_string(user.role);
      record_audit(*store, {.action = "revoke_at_restore",
                            .subject = user.name,
                            .detail = "had the role " + roles[user.name]});
    }
  }
  fs::rename(draft / hub_store_name, state / hub_store_name);
  fs::remove(draft);
  return roles;
}

BackupContents with_file_errors(const std::function<BackupContents()>& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& failure) {
    throw Error({.code = "backup.unusable",
                 .summary = fmt::format("Cannot use {}.", failure.path1().string()),
                 .cause = failure.code().message(),
                 .fix = "Check the folder's free space and permissions."});
  }
}

}  // namespace

BackupContents back_up(const fs::path& state, const fs::path& backup) {
  return with_file_errors([&] {
    BackupContents contents;
    std::list<StateFolder> locks;
    for (const std::string& name : pipelines_in(state)) {
      const bool is_at_rest = locks.emplace_back(state, name).try_lock();
      (is_at_rest ? contents.with_journal : contents.without_journal).push_back(name);
    }
    const std::vector<std::string> files = files_of(state, contents);
    if (files.empty()) {
      refuse_backup("no_state", fmt::format("There is no state in {}.", state.string()),
                    "Name the state folder with --state.");
    }
    copy_files(state, files, backup, [&] {
      const Json manifest{{"format", backup_format},
                          {"time", to_text(now())},
                          {"files", files},
                          {"without_journal", contents.without_journal}};
      if (std::ofstream(backup / manifest_name) << to_line(manifest) << std::endl) return;
      throw fs::filesystem_error("", backup, {errno, std::generic_category()});
    });
    return contents;
  });
}

BackupContents restore(const fs::path& backup, const fs::path& state) {
  return with_file_errors([&] {
    const Json manifest = read_manifest(backup);
    BackupContents contents{pipelines_in(backup),
                            manifest.value("without_journal", std::vector<std::string>())};
    std::vector<std::string> files = files_of(backup, contents);
    if (manifest.at("files") != files) {
      refuse_backup("incomplete",
                    fmt::format("{} lacks files that it was made with.", backup.string()),
                    "Copy the whole folder again. Its backup.json lists them.");
    }
    const bool is_hub = std::erase(files, hub_store_name) > 0;
    copy_files(backup, files, state, [&] {
      if (is_hub) contents.former_roles = restore_hub_store(backup, state);
    });
    return contents;
  });
}

}  // namespace rowtide::hub
