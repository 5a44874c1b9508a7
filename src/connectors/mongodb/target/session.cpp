#include "connectors/mongodb/target/session.h"

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/mongodb/target/keyless_writer.h"
#include "connectors/mongodb/target/plan.h"
#include "connectors/mongodb/target/staging.h"
#include "connectors/mongodb/target/undo_log.h"
#include "connectors/mongodb/target/writer.h"

namespace rowtide::mongodb {
namespace {

// One session's work on a table that is reloaded. After a truncate its writes go to a staging
// collection, which the commit swaps in.
class ReloadedTable {
 public:
  ReloadedTable(Database& database, Fence& fence, const TableMapping& mapping, const Server& server)
      : database_(database),
        fence_(fence),
        mapping_(mapping),
        server_(server),
        shape_(mapping, server) {
    if (mapping.key.empty()) log_.emplace(database, fence, mapping);
  }

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) {
    Collection collection = destination();
    if (!log_) return make_keyed_writer(collection, mapping_, server_)->write(batch, method, stop);
    begin(stop);
    write_keyless(collection, shape_, staging_ ? nullptr : &*log_, batch, stop);
  }

  void erase(const Rows& addresses, Stop stop) { destination().remove(addresses, stop); }

  void truncate(Stop stop) {
    if (const auto problem = sharing_problem(mapping_)) throw Error(*problem);
    begin(stop);
    staging_.emplace(database_, fence_, mapping_, stop);
  }

  std::string recover(Stop stop) {
    is_recovered_ = false;
    std::string checkpoint = log_ ? log_->recover(stop) : "";
    is_recovered_ = true;
    return checkpoint;
  }

  void save(std::string_view checkpoint, Stop stop) {
    begin(stop);
    checkpoint_ = checkpoint;
  }

  void commit(Stop stop) {
    if (staging_) staging_->confirm(stop);
    if (log_) {
      log_->commit(checkpoint_, staging_ ? &*staging_ : nullptr, stop);
    } else if (staging_) {
      staging_->swap_in(stop);
    }
    staging_.reset();
    checkpoint_.clear();
  }

  // Forgets the transaction. The next one begins by undoing it, if clean_up() has not.
  void abandon() {
    staging_.reset();
    checkpoint_.clear();
    is_recovered_ = false;
  }

  void clean_up(Stop stop) {
    fence_.wait(mapping_, stop);
    recover(stop);
    drop_staging(database_, mapping_.owner, stop);
  }

 private:
  void begin(Stop stop) {
    if (!is_recovered_) recover(stop);
  }

  Collection destination() const {
    return {database_, fence_, staging_ ? staging_->name() : mapping_.table.name};
  }

  Database& database_;
  Fence& fence_;
  const TableMapping mapping_;
  const Server server_;
  const DocumentShape shape_;
  std::optional<UndoLog> log_;  // For a table with no key.
  std::optional<Staging> staging_;
  std::string checkpoint_;
  bool is_recovered_ = false;
};

// Those that have work which is not committed.
using PendingTables = std::set<std::shared_ptr<ReloadedTable>>;

class ReloadedWriter final : public TableWriter {
 public:
  ReloadedWriter(std::shared_ptr<ReloadedTable> table, PendingTables& pending)
      : table_(std::move(table)), pending_(pending) {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    enlisted().write(batch, method, stop);
  }
  void erase(const Rows& addresses, Stop stop) override { enlisted().erase(addresses, stop); }
  void truncate(Stop stop) override { enlisted().truncate(stop); }

  std::string recover(Stop stop) { return table_->recover(stop); }
  void save(std::string_view checkpoint, Stop stop) { enlisted().save(checkpoint, stop); }

 private:
  ReloadedTable& enlisted() {
    pending_.insert(table_);
    return *table_;
  }

  std::shared_ptr<ReloadedTable> table_;
  PendingTables& pending_;
};

class HeadCheckpoint final : public TargetCheckpoint {
 public:
  explicit HeadCheckpoint(ReloadedWriter& writer) : writer_(writer) {}

  std::string recover(Stop stop) override { return writer_.recover(stop); }
  void save(std::string_view checkpoint, Stop stop) override { writer_.save(checkpoint, stop); }

 private:
  ReloadedWriter& writer_;
};

// Only tables that are reloaded leave anything for a commit to do.
class MongoSession final : public TableSession {
 public:
  MongoSession(Database& database, Fence& fence, bool is_marked)
      : database_(database), fence_(fence), is_marked_(is_marked) {}

  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override {
    const Server server = database_.server(stop);
    if (!mapping.is_reloaded) {
      return make_keyed_writer(Collection(database_, fence_, mapping, is_marked_), mapping, server);
    }
    return std::make_unique<ReloadedWriter>(
        std::make_shared<ReloadedTable>(database_, fence_, mapping, server), pending_);
  }

  std::vector<Problem> commit(Stop stop) override {
    for (; !pending_.empty(); pending_.erase(pending_.begin())) (*pending_.begin())->commit(stop);
    return {};
  }

  void rollback(Stop stop) override {
    const PendingTables tables = std::exchange(pending_, {});
    for (const auto& table : tables) table->abandon();
    for (const auto& table : tables) table->clean_up(stop);
  }

 private:
  Database& database_;
  Fence& fence_;
  const bool is_marked_;
  PendingTables pending_;
};

}  // namespace

std::unique_ptr<TableSession> make_session(Database& database, Fence& fence, bool is_marked) {
  return std::make_unique<MongoSession>(database, fence, is_marked);
}

std::unique_ptr<TargetCheckpoint> make_checkpoint(TableWriter& writer) {
  return std::make_unique<HeadCheckpoint>(dynamic_cast<ReloadedWriter&>(writer));
}

}  // namespace rowtide::mongodb
