#include "connectors/redshift/writer.h"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/load.h"
#include "connectors/redshift/lock_watch.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/upload.h"
#include "connectors/redshift/widening.h"
#include "sdk/sql/address.h"

namespace rowtide::redshift {
namespace {

// Below both, a round through S3 costs more than it saves.
constexpr std::size_t bulk_from_rows = 100;
constexpr std::size_t bulk_from_bytes = 65'536;

std::size_t bytes_in(const WriteBatch& batch) {
  std::size_t bytes = 0;
  for (const Rows* rows : {&batch.deletes, &batch.inserts, &batch.upserts}) {
    for (const Row row : *rows) {
      for (const Cell cell : row) bytes += cell.value().size() + 1;
    }
  }
  return bytes;
}

// Stages each batch, then deletes its keys and inserts its rows, all in one transaction. Where that
// would reset columns that are not mapped, it updates the rows that exist.
class StagingWriter final : public Writer {
 public:
  StagingWriter(Warehouse& warehouse, const TableMapping& mapping)
      : warehouse_(warehouse),
        settings_(warehouse.settings()),
        table_(mapping),
        owner_(mapping.owner),
        folder_(entity_folder(mapping)),
        may_append_(settings_.flag("alter_table_append")) {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    Load load = encode_load(table_, batch, files_for(batch, method));
    if (load.empty()) return;
    for (std::size_t column = 0; column < table_.fields.size(); ++column) {
      const ColumnType& type = table_.fields[column].type;
      if (type.kind != Kind::text || load.longest[column] <= type.bytes) continue;
      warn(widen(warehouse_, table_, column, load.longest[column], batch, stop));
    }
    // Nothing tells a writer that the table has gained a column, so it looks each time.
    keeps_columns_ = load.has_puts && has_unmapped_columns(stop);
    if (load.files.empty()) {
      load.staging.name = {.name = staging_name(owner_)};
      transact([&](Connection& connection) { merge(connection, load, nullptr, stop); }, stop);
    } else {
      // In an append, a column that is not mapped would lose its default.
      const bool appends = may_append_ && !keeps_columns_ && batch.inserts.size() == batch.size();
      write_through_s3(load, appends, stop);
    }
  }

  void erase(const Rows& addresses, Stop stop) override {
    write({.deletes = sql::keys_at(addresses, table_.key.size())}, WriteMethod::standard, stop);
  }

  // TRUNCATE would commit by itself, so a fence could not stop it, and it needs the table's owner.
  void empty(Stop stop) override {
    const auto delete_all = [&](Connection& connection) {
      connection.run("DELETE " + from_scope(table_), stop);
      connection.run("COMMIT", stop);
    };
    transact(delete_all, stop);
  }

  std::vector<Problem> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  void warn(std::optional<Problem> warning) {
    if (warning) warnings_.push_back(std::move(*warning));
  }

  bool has_unmapped_columns(Stop stop) const {
    const auto table = read_table(*warehouse_.lease(stop), table_.name, stop);
    return table && table->columns.size() > table_.fields.size();
  }

  // None for a standard write.
  std::size_t files_for(const WriteBatch& batch, WriteMethod method) {
    const auto setting = [&](std::string_view name) {
      return static_cast<std::size_t>(settings_.integer(name));
    };
    if (method == WriteMethod::bulk && warehouse_.bucket() == nullptr) {
      warn({{.code = "redshift.bulk_fallback",
             .summary = "Bulk loads need a bucket, so rows go by standard writes.",
             .fix = "Set s3_bucket, or choose another `method`."}});
    }
    if (method == WriteMethod::standard || warehouse_.bucket() == nullptr) return 0;
    const std::size_t rows = batch.size();
    const std::size_t bytes = bytes_in(batch);
    if (method != WriteMethod::bulk && rows < bulk_from_rows && bytes < bulk_from_bytes) return 0;
    const bool is_large =
        rows >= setting("slice_from_rows") || bytes >= setting("slice_from_bytes");
    return is_large ? setting("slices") : 1;
  }

  void write_through_s3(Load& load, bool appends, Stop stop) {
    load.staging.name = appends ? append_table(settings_, owner_)
                                : TableName{staging_schema(settings_), staging_name(owner_)};
    Upload upload(*warehouse_.bucket(), folder_);
    const auto apply = [&](Connection& connection) {
      if (appends) return append(connection, load, upload, stop);
      merge(connection, load, &upload, stop);
    };
    try {
      upload.send(load.files, stop);
      transact(apply, stop);
    } catch (const Error&) {
      warn(upload.remove(stop));
      throw;
    }
    warn(upload.remove(stop));
  }

  // Begins a transaction, which `work` commits. One that loses to another is run again.
  void transact(const std::function<void(Connection&)>& work, Stop stop) {
    constexpr int most_tries = 5;
    const Warehouse::Turn turn = warehouse_.take_turn(table_.name, stop);
    const Warehouse::Lease connection = warehouse_.lease(stop);
    for (int tries = 1;; ++tries) {
      try {
        connection->run("BEGIN", stop);
        return work(*connection);
      } catch (const ServerError& error) {
        const bool tries_again = error.is_conflict() && tries < most_tries;
        if (tries_again || error.problem().retry == Retry::without_row) {
          connection->run("ROLLBACK", stop);
        }
        if (!tries_again) throw;
      }
      sleep_for(std::chrono::milliseconds(50 << tries), stop);
    }
  }

  void fill_staging(Connection& connection, const Load& load, Upload* upload, Stop stop) {
    if (upload != nullptr) {
      upload->copy(connection, load.staging, load.rows_in_files, settings_, stop);
    }
    for (const std::string& rows : load.value_lists) {
      connection.run(insert_into(load.staging) + rows, stop);
    }
  }

  void merge(Connection& connection, const Load& load, Upload* upload, Stop stop) {
    connection.run(create_staging(load.staging), stop);
    fill_staging(connection, load, upload, stop);
    LockWatch watch(warehouse_.endpoint(), connection, table_.name);
    if (keeps_columns_) {
      for (const std::string& step : update_in_place(table_, load.staging)) watch.run(step, stop);
    } else {
      watch.run(delete_staged_keys(table_, load.staging), stop);
    }
    insert_and_commit(watch, load, stop);
  }

  void insert_and_commit(LockWatch& watch, const Load& load, Stop stop) {
    if (load.has_puts) watch.run(insert_staged_rows(table_, load.staging), stop);
    watch.run("DROP TABLE " + quote_table(load.staging.name), stop);
    watch.run("COMMIT", stop);
    warn_if_slow(watch);
  }

  // APPEND commits by itself, so it serves only where there turns out to be nothing to delete.
  void append(Connection& connection, const Load& load, Upload& upload, Stop stop) {
    const std::string table = quote_table(table_.name);
    const std::string staging = quote_table(load.staging.name);
    connection.run("DROP TABLE IF EXISTS " + staging, stop);
    connection.run(fmt::format("CREATE TABLE {} (LIKE {})", staging, table), stop);
    fill_staging(connection, load, &upload, stop);
    LockWatch watch(warehouse_.endpoint(), connection, table_.name);
    if (watch.run(delete_staged_keys(table_, load.staging), stop).affected() > 0) {
      return insert_and_commit(watch, load, stop);
    }
    watch.run("COMMIT", stop);
    try {
      watch.run(fmt::format("ALTER TABLE {} APPEND FROM {}", table, staging), stop);
    } catch (const ServerError& error) {
      if (error.problem().retry == Retry::with_backoff) throw;
      give_up_appending(error.problem());
      connection.run("BEGIN", stop);
      return insert_and_commit(watch, load, stop);
    }
    warn_if_slow(watch);
    connection.run("DROP TABLE " + staging, stop);
  }

  void give_up_appending(const Problem& refusal) {
    may_append_ = false;
    warn({{.code = "redshift.append_refused",
           .summary = fmt::format("ALTER TABLE APPEND was refused for {}, so rows are inserted.",
                                  to_string(table_.name)),
           .cause = refusal.cause,
           .fix = "Make Rowtide's user the table's owner, or turn alter_table_append off."}});
  }

  // Seldom, because an entity keeps each warning that differs.
  void warn_if_slow(const LockWatch& watch) {
    std::optional<Problem> warning = watch.warning();
    if (!warning || Clock::now() < quiet_until_) return;
    quiet_until_ = Clock::now() + std::chrono::hours(1);
    warn(std::move(warning));
  }

  Warehouse& warehouse_;
  const Settings& settings_;
  Destination table_;
  std::string owner_;
  std::string folder_;
  bool may_append_;
  bool keeps_columns_ = false;  // In the present write.
  std::vector<Problem> warnings_;
  Clock::time_point quiet_until_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Warehouse& warehouse, const TableMapping& mapping,
                                    Stop /*stop*/) {
  return std::make_unique<StagingWriter>(warehouse, mapping);
}

}  // namespace rowtide::redshift
