#include "hub/storage/sqlite_hub_store.h"

#include <array>
#include <fstream>
#include <mutex>
#include <utility>

#include "clients/sqlite/database.h"

namespace rowtide::hub {
namespace {

constexpr std::array hub_migrations{R"(
  CREATE TABLE records (
    collection TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (collection, key));
  CREATE TABLE entries (
    log TEXT NOT NULL,
    id INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (log, id));
)"};

class SqliteHubStore final : public HubStore {
 public:
  explicit SqliteHubStore(const std::filesystem::path& file)
      : database_(file, {"hub_store", hub_migrations}) {}

  std::optional<std::string> get(std::string_view collection, std::string_view key) override {
    const std::lock_guard lock(mutex_);
    auto row = database_.query("SELECT value FROM records WHERE collection = ? AND key = ?",
                               collection, key);
    return row.next() ? std::optional<std::string>(row.bytes(0)) : std::nullopt;
  }

  std::vector<Record> list(std::string_view collection) override {
    const std::lock_guard lock(mutex_);
    std::vector<Record> records;
    for (auto row = database_.query(
             "SELECT key, value FROM records WHERE collection = ? ORDER BY key", collection);
         row.next();) {
      records.push_back({std::string(row.bytes(0)), std::string(row.bytes(1))});
    }
    return records;
  }

  void put(std::string_view collection, std::string_view key, std::string_view value) override {
    const std::lock_guard lock(mutex_);
    database_.run("REPLACE INTO records VALUES (?, ?, ?)", collection, key, value);
  }

  bool remove(std::string_view collection, std::string_view key) override {
    bool existed = false;
    transaction([&] {
      existed = get(collection, key).has_value();
      database_.run("DELETE FROM records WHERE collection = ? AND key = ?", collection, key);
    });
    return existed;
  }

  std::uint64_t append(std::string_view log, std::string_view value, std::size_t keep) override {
    std::uint64_t id = 1;
    transaction([&] {
      for (const Entry& last : read(log, end_of_log, 1)) id = last.id + 1;
      database_.run("INSERT INTO entries VALUES (?, ?, ?)", log, id, value);
      if (id > keep) database_.run("DELETE FROM entries WHERE log = ? AND id <= ?", log, id - keep);
    });
    return id;
  }

  std::vector<Entry> read(std::string_view log, std::uint64_t before, std::size_t limit) override {
    const std::lock_guard lock(mutex_);
    std::vector<Entry> entries;
    for (auto row = database_.query(
             "SELECT id, value FROM entries WHERE log = ? AND id < ? ORDER BY id DESC LIMIT ?", log,
             std::min(before, end_of_log), limit);
         row.next();) {
      entries.push_back({row.number(0), std::string(row.bytes(1))});
    }
    return entries;
  }

  std::vector<std::string> collections() override {
    return names("SELECT DISTINCT collection FROM records ORDER BY 1");
  }

  std::vector<std::string> logs() override {
    return names("SELECT DISTINCT log FROM entries ORDER BY 1");
  }

  void transaction(const std::function<void()>& work) override {
    const std::lock_guard lock(mutex_);
    if (std::exchange(in_transaction_, true)) return work();
    try {
      database_.transaction(work);
    } catch (...) {
      in_transaction_ = false;
      throw;
    }
    in_transaction_ = false;
  }

 private:
  std::vector<std::string> names(const char* sql) {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> found;
    for (auto row = database_.query(sql); row.next();) found.emplace_back(row.bytes(0));
    return found;
  }

  std::recursive_mutex mutex_;
  sqlite::Database database_;
  bool in_transaction_ = false;
};

}  // namespace

std::unique_ptr<HubStore> open_sqlite_hub_store(const std::filesystem::path& state) {
  namespace fs = std::filesystem;
  // It holds password hashes, and the folder may be the user's own, open to others. SQLite gives
  // its other files the same mode.
  const fs::path file = state / "hub.db";
  if (!fs::exists(file) && std::ofstream(file, std::ios::app)) {
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  }
  return std::make_unique<SqliteHubStore>(file);
}

}  // namespace rowtide::hub
