#pragma once

#include "hub/storage/hub_store.h"
#include "state/store/postgres/database.h"

namespace rowtide::cluster {

// What a cluster's hubs keep in common. An advisory lock makes the writers of all hubs take turns.
class PostgresHubStore final : public hub::HubStore {
 public:
  explicit PostgresHubStore(Database& database) : database_(database) {}

  std::optional<std::string> get(std::string_view collection, std::string_view key) override;
  std::vector<Record> list(std::string_view collection) override;
  void put(std::string_view collection, std::string_view key, std::string_view value) override;
  bool remove(std::string_view collection, std::string_view key) override;

  void clear(std::string_view collection) override;
  std::uint64_t append(std::string_view log, std::string_view value, std::size_t keep) override;
  std::vector<Entry> read(std::string_view log, std::uint64_t before, std::size_t limit) override;
  // For a migration: adds an entry with the id that it had in another store.
  void insert(std::string_view log, const Entry& entry);

  std::vector<std::string> collections() override;
  std::vector<std::string> logs() override;
  void transaction(const std::function<void()>& work) override;

 private:
  // Runs a statement in this thread's transaction, if there is one.
  postgres::Result ask(const std::string& sql, Parameters parameters);
  postgres::Result change(const std::string& sql, Parameters parameters);
  std::vector<std::string> names(const std::string& sql);

  Database& database_;
};

}  // namespace rowtide::cluster
