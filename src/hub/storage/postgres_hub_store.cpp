#include "hub/storage/postgres_hub_store.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <map>

namespace rowtide::cluster {
namespace {

std::map<const PostgresHubStore*, StoreSession*>& transactions_of_this_thread() {
  thread_local std::map<const PostgresHubStore*, StoreSession*> open;
  return open;
}

}  // namespace

postgres::Result PostgresHubStore::ask(const std::string& sql, Parameters parameters) {
  const auto& open = transactions_of_this_thread();
  if (open.contains(this)) return open.at(this)->ask(sql, parameters, {});
  return database_.ask(sql, parameters);
}

postgres::Result PostgresHubStore::change(const std::string& sql, Parameters parameters) {
  postgres::Result result;
  transaction([&] { result = ask(sql, parameters); });
  return result;
}

// If `work` throws, the pool closes the session, which rolls the transaction back.
void PostgresHubStore::transaction(const std::function<void()>& work) {
  auto& open = transactions_of_this_thread();
  if (open.contains(this)) return work();
  const auto session = database_.lease({});
  open[this] = session.get();
  const absl::Cleanup close = [&] { open.erase(this); };
  ask("BEGIN", {});
  ask("SELECT pg_advisory_xact_lock(hashtext('rowtide.hub'))", {});
  work();
  ask("COMMIT", {});
}

std::optional<std::string> PostgresHubStore::get(std::string_view collection,
                                                 std::string_view key) {
  const auto rows =
      ask("SELECT value FROM records WHERE collection = $1 AND key = $2", {collection, key});
  return rows.empty() ? std::nullopt : std::optional(rows.front().text(0));
}

std::vector<hub::HubStore::Record> PostgresHubStore::list(std::string_view collection) {
  std::vector<Record> records;
  for (const auto row :
       ask("SELECT key, value FROM records WHERE collection = $1 ORDER BY key", {collection})) {
    records.push_back({bytes_in(row, 0), row.text(1)});
  }
  return records;
}

void PostgresHubStore::put(std::string_view collection, std::string_view key,
                           std::string_view value) {
  change(
      "INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT (collection, key) DO UPDATE SET value = "
      "$3",
      {collection, key, value});
}

bool PostgresHubStore::remove(std::string_view collection, std::string_view key) {
  return change("DELETE FROM records WHERE collection = $1 AND key = $2", {collection, key})
             .affected() > 0;
}

void PostgresHubStore::clear(std::string_view collection) {
  change("DELETE FROM records WHERE collection = $1", {collection});
}

std::uint64_t PostgresHubStore::append(std::string_view log, std::string_view value,
                                       std::size_t keep) {
  return change(R"(WITH next AS (SELECT coalesce(max(id), 0) + 1 AS id FROM entries WHERE log = $1),
                   old AS (DELETE FROM entries
                           WHERE log = $1 AND id <= (SELECT id FROM next) - $3::text::int8)
                   INSERT INTO entries SELECT $1, id, $2 FROM next RETURNING id)",
                {log, value, std::to_string(keep)})
      .front()
      .number<std::uint64_t>(0);
}

void PostgresHubStore::insert(std::string_view log, const Entry& entry) {
  change("INSERT INTO entries VALUES ($1, $2::text::int8, $3)",
         {log, std::to_string(entry.id), entry.value});
}

std::vector<hub::HubStore::Entry> PostgresHubStore::read(std::string_view log, std::uint64_t before,
                                                         std::size_t limit) {
  std::vector<Entry> entries;
  for (const auto row : ask(R"(SELECT id, value FROM entries WHERE log = $1 AND id < $2::text::int8
                               ORDER BY id DESC LIMIT $3::text::int8)",
                            {log, std::to_string(std::min(before, end_of_log)),
                             std::to_string(std::min<std::uint64_t>(limit, end_of_log))})) {
    entries.push_back({row.number<std::uint64_t>(0), row.text(1)});
  }
  return entries;
}

std::vector<std::string> PostgresHubStore::collections() {
  return names("SELECT DISTINCT collection FROM records ORDER BY 1");
}

std::vector<std::string> PostgresHubStore::logs() {
  return names("SELECT DISTINCT log FROM entries ORDER BY 1");
}

std::vector<std::string> PostgresHubStore::names(const std::string& sql) {
  std::vector<std::string> found;
  for (const auto row : ask(sql, {})) found.push_back(row.text(0));
  return found;
}

}  // namespace rowtide::cluster
