#include "cluster/migration.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <list>

#include "api/server/route.h"
#include "base/log.h"
#include "cluster/cluster_state.h"
#include "cluster/membership/group.h"
#include "engine/pipeline/state_folder.h"
#include "hub/storage/postgres_hub_store.h"
#include "hub/storage/sqlite_hub_store.h"
#include "state/journal/kafka/kafka_journal.h"

namespace rowtide::cluster {
namespace {

void require_unused(PostgresHubStore& store) {
  if (store.collections().empty()) return;
  throw Error({.code = "cluster.store_in_use",
               .summary = "A hub has already used that store.",
               .fix = "Name a new database. Start no hub on it until this command has finished."});
}

void copy_ownership(const OwnershipRecord& record, Store& from, Store& to) {
  constexpr std::size_t rows_per_page = 10'000;
  to.save_ownership({.id = record.id});  // An earlier try may have left a list.
  for (auto page = from.foreign_rows_after(record.id, "", rows_per_page); !page.empty();
       page = from.foreign_rows_after(record.id, page.back(), rows_per_page)) {
    to.update_foreign_rows(record.id, page, {});
  }
  to.save_ownership(record);
}

void copy_records(Store& from, Store& to) {
  for (const std::string& id : from.ownership_ids()) {
    if (const auto record = from.ownership(id)) copy_ownership(*record, from, to);
  }
  if (const auto record = from.pipeline()) to.save_pipeline(*record);
  to.save_known_tables(from.known_tables());
  if (from.clock() != 0) to.save_clock(from.clock());
  for (const EntityRecord& record : from.entities()) {
    to.save_entity(record);
    to.save_chunks(record.id, from.chunks(record.id));
    to.update_quarantine(record.id, from.quarantine(record.id), {});
  }
}

void copy_pipeline(StateFolder& from, const std::string& name, Lease& lease,
                   const Endpoint& brokers, const hub::Vault& vault, Stop stop) {
  Database& database = lease.database();
  ClaimReleaser releaser(database);
  std::unique_ptr<Claim> claim;
  // An earlier try that was killed keeps the claim until its lease runs out.
  while (!(claim = Claim::on_pipeline(lease, releaser, name)))
    sleep_for(std::chrono::seconds(1), stop);
  PostgresStore store(database, name, [&] { return claim->stamp(); });
  store.remove_pipeline();
  copy_records(from.store(), store);

  const std::string earlier = journal_topic(database, store, name);
  JournalClient(RD_KAFKA_CONSUMER, brokers, {}).delete_topic(earlier, stop);
  store.write({"DELETE FROM journals WHERE pipeline = $1"});
  const std::unique_ptr<Journal> journal = from.open_journal();
  log::info(name, fmt::format("Moving it, with {} bytes of journal.", journal->size()));
  KafkaJournal(
      brokers, journal_topic(database, store, name), vault, [&] { claim->confirm(); }, stop)
      .copy(*journal);
}

void copy_hub_store(hub::HubStore& from, PostgresHubStore& to) {
  for (const std::string& collection : from.collections()) {
    for (const auto& [key, value] : from.list(collection)) to.put(collection, key, value);
  }
  for (const std::string& log : from.logs()) {
    for (const auto& entry : from.read(log, hub::HubStore::end_of_log, hub::HubStore::end_of_log)) {
      to.insert(log, entry);
    }
  }
}

}  // namespace

std::vector<std::string> migrate(const std::filesystem::path& state,
                                 const std::filesystem::path& key_file, const Endpoint& store,
                                 const Endpoint& brokers, Stop stop) {
  std::list<StateFolder> folders;
  if (!folders.emplace_back(state, api::keeper).try_lock()) {
    throw Error({.code = "state.locked",
                 .summary = fmt::format("A hub is still serving from {}.", state.string()),
                 .fix = "Stop it first."});
  }
  const std::unique_ptr<hub::HubStore> from = hub::open_sqlite_hub_store(state);
  const hub::Vault vault(key_file, *from);
  Database database(store, stop);
  PostgresHubStore to(database);
  require_unused(to);
  Lease lease(database, {"migrate", "", prepare_brokers(brokers, database.cluster_id(), stop)},
              stop);
  const absl::Cleanup sign_off = [&] { lease.sign_off(); };

  std::vector<std::string> names;
  for (const auto& [name, spec] : from->list("pipelines")) {
    StateFolder& folder = folders.emplace_back(state, name);
    folder.lock();
    copy_pipeline(folder, name, lease, brokers, vault, stop);
    names.push_back(name);
  }
  // Hubs find nothing to run until this commits.
  to.transaction([&] {
    require_unused(to);
    copy_hub_store(*from, to);
  });
  for (StateFolder& folder : folders) folder.note_moved();
  return names;
}

}  // namespace rowtide::cluster
