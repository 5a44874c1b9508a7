#include "hub/storage/sqlite_hub_store.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <thread>

#include "base/mutex.h"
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

// Threads take turns with one connection. A transaction keeps the turn until it ends, and the calls
// that its own thread makes meanwhile run within it.
class SqliteHubStore final : public HubStore {
 public:
  explicit SqliteHubStore(const std::filesystem::path& file)
      : database_(file, {"hub_store", hub_migrations}) {}

  std::optional<std::string> get(std::string_view collection, std::string_view key) override {
    std::optional<std::string> value;
    for_each_row([&](auto& row) { value = row.bytes(0); },
                 "SELECT value FROM records WHERE collection = ? AND key = ?", collection, key);
    return value;
  }

  std::vector<Record> list(std::string_view collection) override {
    std::vector<Record> records;
    for_each_row(
        [&](auto& row) {
          records.push_back({std::string(row.bytes(0)), std::string(row.bytes(1))});
        },
        "SELECT key, value FROM records WHERE collection = ? ORDER BY key", collection);
    return records;
  }

  void put(std::string_view collection, std::string_view key, std::string_view value) override {
    run("REPLACE INTO records VALUES (?, ?, ?)", collection, key, value);
  }

  bool remove(std::string_view collection, std::string_view key) override {
    bool existed = false;
    transaction([&] {
      existed = get(collection, key).has_value();
      run("DELETE FROM records WHERE collection = ? AND key = ?", collection, key);
    });
    return existed;
  }

  void clear(std::string_view collection) override {
    run("DELETE FROM records WHERE collection = ?", collection);
  }

  std::uint64_t append(std::string_view log, std::string_view value, std::size_t keep) override {
    std::uint64_t id = 1;
    transaction([&] {
      for (const Entry& last : read(log, end_of_log, 1)) id = last.id + 1;
      run("INSERT INTO entries VALUES (?, ?, ?)", log, id, value);
      if (id > keep) run("DELETE FROM entries WHERE log = ? AND id <= ?", log, id - keep);
    });
    return id;
  }

  std::vector<Entry> read(std::string_view log, std::uint64_t before, std::size_t limit) override {
    std::vector<Entry> entries;
    for_each_row(
        [&](auto& row) {
          entries.push_back({row.number(0), std::string(row.bytes(1))});
        },
        "SELECT id, value FROM entries WHERE log = ? AND id < ? ORDER BY id DESC LIMIT ?", log,
        std::min(before, end_of_log), limit);
    return entries;
  }

  std::vector<std::string> collections() override {
    return names("SELECT DISTINCT collection FROM records ORDER BY 1");
  }

  std::vector<std::string> logs() override {
    return names("SELECT DISTINCT log FROM entries ORDER BY 1");
  }

  void transaction(const std::function<void()>& work) override {
    if (is_in_transaction()) return work();
    const Lock lock(mutex_);
    transaction_owner_ = std::this_thread::get_id();
    const absl::Cleanup end = [this] { transaction_owner_ = std::thread::id(); };
    database_.transaction(work);
  }

 private:
  bool is_in_transaction() const { return transaction_owner_ == std::this_thread::get_id(); }

  void with_database(const std::function<void(sqlite::Database&)>& work) {
    if (is_in_transaction()) {
      mutex_.assume_held();
      return work(database_);
    }
    const Lock lock(mutex_);
    work(database_);
  }

  void run(const char* sql, const auto&... values) {
    with_database([&](sqlite::Database& database) { database.run(sql, values...); });
  }

  void for_each_row(const auto& take, const char* sql, const auto&... values) {
    with_database([&](sqlite::Database& database) {
      for (auto row = database.query(sql, values...); row.next();) take(row);
    });
  }

  std::vector<std::string> names(const char* sql) {
    std::vector<std::string> found;
    for_each_row([&](auto& row) { found.emplace_back(row.bytes(0)); }, sql);
    return found;
  }

  Mutex mutex_;
  sqlite::Database database_ GUARDED_BY(mutex_);
  // The thread that holds `mutex_` for a transaction, if any.
  std::atomic<std::thread::id> transaction_owner_;
};

}  // namespace

std::unique_ptr<HubStore> open_sqlite_hub_store(const std::filesystem::path& state) {
  namespace fs = std::filesystem;
  // The file holds password hashes, and others may be able to read the folder. SQLite gives its WAL
  // and shared-memory files the same mode.
  const fs::path file = state / "hub.db";
  if (!fs::exists(file) && std::ofstream(file, std::ios::app)) {
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  }
  return std::make_unique<SqliteHubStore>(file);
}

}  // namespace rowtide::hub
