#include "connectors/postgres/source/inserts_switch.h"

#include <algorithm>
#include <chrono>
#include <span>

#include "connectors/postgres/source/eligibility.h"
#include "connectors/postgres/source/parts.h"
#include "connectors/postgres/source/publication.h"

namespace rowtide::postgres {
namespace {

Publication inserts_of(Connection& connection, const SourceNames& names,
                       std::span<const Oid> tables, Stop stop) {
  return {connection, for_inserts(with_own_publication(connection, names, stop)), stop, tables};
}

}  // namespace

bool InsertsSwitch::start_over(Stop stop) {
  const Lock lock(mutex_);
  awaited_.reset();
  is_named_ = false;
  due_at_ = 0;
  const Publication inserts = inserts_of(*catalog_.lease(stop), names_, {}, stop);
  const bool exists = inserts.exists() && inserts.has_its_operations();
  exists_ = exists;
  return exists;
}

void InsertsSwitch::note_stream(const LogPosition& from) { is_named_ = from.reads_inserts; }

void InsertsSwitch::poll(Stop stop) {
  if (!exists_ || is_settled() || Clock::now() < next_poll_.load()) return;
  next_poll_ = Clock::now() + std::chrono::milliseconds(250);
  settle(stop);
}

bool InsertsSwitch::is_due(const LogPosition& position) const {
  const Lsn due_at = due_at_;
  return !position.reads_inserts && due_at != 0 && position.lsn >= due_at;
}

void InsertsSwitch::await(const TableName& table, Stop stop) {
  if (is_settled() || !lists(table, stop)) return;
  note_publication();
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  for (auto open = settle(stop); !open.empty(); open = settle(stop)) {
    if (Clock::now() >= deadline) throw Error(waiting_for(open));
    sleep_for(std::chrono::milliseconds(20), stop);
  }
}

// The first query spares the others where, as is usual, there is no such publication.
bool InsertsSwitch::lists(const TableName& table, Stop stop) {
  const auto connection = catalog_.lease(stop);
  if (connection->run("SELECT FROM pg_publication WHERE NOT pubupdate", stop).empty()) return false;
  const std::vector<Relation> relations = read_relations(*connection, {&table, 1}, stop);
  const Hierarchy hierarchy(*connection, relations, stop);
  const Publication inserts = inserts_of(*connection, names_, hierarchy.tables(), stop);
  return inserts.exists() && inserts.has_its_operations() &&
         std::ranges::any_of(relations, [](const Relation& one) { return hides_edits(one); });
}

// The place is that of a record, which lies before the commit of any later watermark.
std::vector<OpenTransaction> InsertsSwitch::settle(Stop stop) {
  const Lock lock(mutex_);
  if (is_settled()) return {};
  const auto connection = catalog_.lease(stop);
  std::vector<OpenTransaction> open = open_transactions(*connection, stop);
  if (!awaited_) {
    awaited_.emplace();
    for (const OpenTransaction& transaction : open) {
      if (transaction.in_this_database) awaited_->insert(transaction.id);
    }
  }
  const std::set<std::uint64_t>& awaited = *awaited_;
  std::erase_if(open, [&](const OpenTransaction& one) { return !awaited.contains(one.id); });
  if (!open.empty()) return open;
  const Result marked = connection->run(
      "SELECT pg_logical_emit_message(true, 'rowtide', ''::text), "
      "set_config('synchronous_commit', 'local', true)",
      stop);
  due_at_ = parse_lsn(marked.front().text(0));
  return {};
}

}  // namespace rowtide::postgres
