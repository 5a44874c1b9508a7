#include "engine/pipeline/state_folder.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <iterator>
#include <system_error>
#include <thread>

#include "base/log.h"
#include "state/journal/sqlite/sqlite_journal.h"
#include "state/store/sqlite/sqlite_store.h"

namespace rowtide {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_unusable(const fs::path& path, const std::error_code& cause) {
  throw Error({.code = "state.unusable",
               .summary = fmt::format("Cannot use {} for the pipeline's state.", path.string()),
               .cause = cause.message(),
               .fix = "Check its permissions, or name another folder with --state."});
}

void leave_note(const fs::path& note) {
  if (!File(std::fopen(note.c_str(), "we"))) throw_unusable(note, {errno, std::generic_category()});
}

// A shared lock is only that of is_locked(), which lets go at once.
bool lock_exclusively(int file) {
  for (int tries = 0; flock(file, LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK || tries == 100 || flock(file, LOCK_SH | LOCK_NB) != 0) return false;
    flock(file, LOCK_UN);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace

fs::path make_private_folder(const fs::path& folder) {
  std::error_code failure;
  if (fs::create_directories(folder, failure))
    fs::permissions(folder, fs::perms::owner_all, failure);
  if (failure) throw_unusable(folder, failure);
  return folder;
}

void replace_file(const fs::path& file, const std::string& text) {
  const fs::path draft = file.string() + ".new";
  std::ofstream stream(draft);
  std::error_code failure;
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write, failure);
  if (!(stream << text << std::flush)) throw_unusable(file, {errno, std::generic_category()});
  fs::rename(draft, file, failure);
  if (failure) throw_unusable(file, failure);
}

std::vector<std::string> pipelines_of(const fs::path& root) {
  std::vector<std::string> names;
  std::error_code failure;
  for (const auto& entry : fs::directory_iterator(root / "pipelines", failure)) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  if (failure && failure != std::errc::no_such_file_or_directory) throw_unusable(root, failure);
  // A restored pipeline may have no journal, and so no folder.
  if (fs::exists(root / "store.db")) {
    std::ranges::move(pipelines_in_store(root / "store.db"), std::back_inserter(names));
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

StateFolder::StateFolder(fs::path root, std::string pipeline)
    : root_(std::move(root)), pipeline_(std::move(pipeline)) {}

bool StateFolder::has_store() const {
  std::error_code unreadable;
  return fs::exists(root_ / "store.db", unreadable);
}

Store& StateFolder::store() {
  if (!store_) store_ = open_sqlite_store(make_private_folder(root_) / "store.db", pipeline_);
  return *store_;
}

bool StateFolder::try_lock() {
  const Lock guard(lock_mutex_);
  if (lock_) return true;
  if (std::error_code unreadable; fs::exists(moved_note(), unreadable)) {
    throw Error({.code = "state.moved",
                 .summary = fmt::format("The state in {} has moved to a cluster.", root_.string()),
                 .cause = fmt::format("`rowtide migrate` left {}.", moved_note().string()),
                 .fix = "Start the hub with --store and --journal, and give commands --hub."});
  }
  make_private_folder(root_);
  make_private_folder(lock_file().parent_path());
  File file(std::fopen(lock_file().c_str(), "ae"));
  if (file && lock_exclusively(fileno(file.get()))) {
    lock_ = std::move(file);
    return true;
  }
  if (errno != EWOULDBLOCK) throw_unusable(lock_file(), {errno, std::generic_category()});
  return false;
}

void StateFolder::lock() {
  if (try_lock()) return;
  throw Error(
      {.code = "state.locked",
       .summary = fmt::format("Another process is already running the pipeline {}.", pipeline_),
       .cause = fmt::format("It has locked {}.", lock_file().string()),
       .fix = "Stop that process first, or give this pipeline another name."});
}

bool StateFolder::is_locked() const {
  const File file(std::fopen(lock_file().c_str(), "re"));
  if (!file && errno != ENOENT) throw_unusable(lock_file(), {errno, std::generic_category()});
  return file && flock(fileno(file.get()), LOCK_SH | LOCK_NB) != 0;
}

std::unique_ptr<Journal> StateFolder::inspect_journal() const {
  const fs::path file = own_folder() / "journal.db";
  return fs::exists(file) ? open_sqlite_journal(file) : nullptr;
}

std::unique_ptr<Journal> StateFolder::open_journal() {
  const fs::path file = make_private_folder(own_folder()) / "journal.db";
  try {
    return open_sqlite_journal(file);
  } catch (const JournalDamaged& error) {
    log::error("journal", error.problem());
  }
  // Start a new journal. A resync restores whatever the damaged one held.
  for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(file.string() + suffix);
  return open_sqlite_journal(file);
}

std::unique_ptr<Placement> StateFolder::open_placement(Journal& /*journal*/,
                                                       Retention& /*retention*/,
                                                       Capture& /*capture*/) {
  return local_placement();
}

WriteClock& StateFolder::clock() {
  if (!clock_) clock_ = std::make_unique<SavedClock>(store());
  return *clock_;
}

fs::path StateFolder::scratch() { return lock_file().parent_path(); }

bool StateFolder::has_copied() const { return fs::exists(own_folder() / "copied"); }

void StateFolder::note_copied() { leave_note(make_private_folder(own_folder()) / "copied"); }

void StateFolder::note_moved() { leave_note(moved_note()); }

void StateFolder::remove() {
  if (has_store()) store().remove_pipeline();
  fs::remove_all(own_folder());
  fs::remove(status_file());
  const Lock guard(lock_mutex_);
  fs::remove(lock_file());
  lock_.reset();
}

fs::path StateFolder::lock_file() const { return root_ / "pipelines" / (pipeline_ + ".lock"); }

fs::path StateFolder::moved_note() const { return root_ / "pipelines" / (pipeline_ + ".moved"); }

fs::path StateFolder::status_file() const { return root_ / "pipelines" / (pipeline_ + ".status"); }

fs::path StateFolder::own_folder() const { return root_ / "pipelines" / pipeline_; }

}  // namespace rowtide
