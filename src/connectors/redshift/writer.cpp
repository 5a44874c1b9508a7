// The TableWriter that WriteSession::open_writer() makes.

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/load.h"
#include "connectors/redshift/patches.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/row_removal.h"
#include "connectors/redshift/session.h"
#include "connectors/redshift/upload.h"
#include "connectors/redshift/widening.h"
#include "sdk/sql/address.h"

namespace rowtide::redshift {
namespace {

// With fewer rows and fewer bytes than these, a round through S3 costs more than it saves.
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
// would reset columns that are not mapped, it updates the rows that exist. Making one touches no
// state of the session.
class StagingWriter final : public TableWriter {
 public:
  StagingWriter(WriteSession& session, Warehouse& warehouse, const TableMapping& mapping)
      : session_(session),
        warehouse_(warehouse),
        settings_(warehouse.settings()),
        table_(mapping),
        owner_(mapping.owner),
        folder_(entity_folder(mapping)),
        widener_(session, warehouse, table_),
        may_append_(settings_.flag("alter_table_append") && !session.is_atomic() &&
                    !mapping.key.empty()) {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    method_ = method;
    session_.write([&] { stage_and_merge(batch, method, stop); }, stop);
  }

  bool patch(const Rows& rows, Stop stop) override {
    session_.write([&] { stage_and_patch(rows, stop); }, stop);
    return rows_patched_ == rows.size();
  }

  void erase(const Rows& addresses, Stop stop) override {
    write({.deletes = sql::keys_at(addresses, table_.key.size())}, WriteMethod::standard, stop);
  }

  // Redshift's TRUNCATE cannot be part of a transaction: it commits by itself, so a fence could not
  // stop it. It also needs the table's owner. So this deletes the rows instead.
  void truncate(Stop stop) override {
    const auto delete_all = [this](Connection& /*connection*/, Stop step_stop) {
      session_.watch(table_.name).run("DELETE " + from_scope(table_), step_stop);
    };
    session_.write([&] { session_.add_step(table_.name, delete_all, stop); }, stop);
  }

 private:
  // One batch, in a form that the session can keep and apply again.
  struct StagedBatch {
    Load load;
    Upload* upload = nullptr;    // Null for a standard write.
    bool keeps_columns = false;  // The table has columns that are not mapped.
  };

  void stage_and_merge(const WriteBatch& batch, WriteMethod method, Stop stop) {
    StagedBatch staged{encode_load(table_, batch, files_for(batch, method))};
    Load& load = staged.load;
    if (load.empty()) return;
    widener_.make_room(batch, load.longest, stop);
    staged.keeps_columns = load.has_puts && !table_.key.empty() && has_other_columns(stop);
    // An append would commit earlier writes, and give an unmapped column NULL for its default.
    const bool appends = may_append_ && !load.files.empty() && !session_.holds_work() &&
                         !staged.keeps_columns && batch.inserts.size() == batch.size();
    upload(staged, staging_name(owner_), stop);
    if (appends) load.staging.name = append_table(settings_, owner_);
    auto step = [this, appends, kept = std::move(staged)](Connection& connection, Stop step_stop) {
      appends ? append(connection, kept, step_stop) : merge(connection, kept, step_stop);
    };
    session_.add_step(table_.name, std::move(step), stop);
  }

  void stage_and_patch(const Rows& rows, Stop stop) {
    std::vector<StagedBatch> groups;
    std::vector<std::size_t> longest(table_.fields.size());
    for (const PatchGroup& group : group_patches(table_, rows)) {
      groups.push_back({encode_load(group.table, group.batch, files_for(group.batch, method_))});
      for (std::size_t at = 0; at < group.columns.size(); ++at) {
        std::size_t& most = longest[group.columns[at]];
        most = std::max(most, groups.back().load.longest[at]);
      }
    }
    widener_.make_room({.upserts = rows.slice(0, rows.size())}, longest, stop);
    const bool keeps_columns = has_other_columns(stop);
    for (StagedBatch& group : groups) upload(group, staging_name(owner_) + "_patch", stop);
    auto step = [this, keeps_columns, kept = std::move(groups)](Connection& connection,
                                                                Stop step_stop) {
      merge_patches(connection, kept, keeps_columns, step_stop);
    };
    session_.add_step(table_.name, std::move(step), stop);
  }

  // Nothing tells a writer that the table has gained a column, so it looks each time.
  bool has_other_columns(Stop stop) {
    const std::optional<CatalogTable> table = session_.look_up(table_.name, stop);
    return table && table->columns.size() > table_.fields.size();
  }

  // Names the staging table, and sends the files if there are any.
  void upload(StagedBatch& staged, std::string name, Stop stop) {
    Load& load = staged.load;
    load.staging.name = {.name = std::move(name)};
    if (load.files.empty()) return;
    load.staging.name.schema = staging_schema(settings_);
    staged.upload = &session_.new_upload(folder_);
    staged.upload->send(std::exchange(load.files, {}), stop);
  }

  // How many files to spread a batch over: none for a standard write.
  std::size_t files_for(const WriteBatch& batch, WriteMethod method) {
    const auto setting = [&](std::string_view name) {
      return static_cast<std::size_t>(settings_.integer(name));
    };
    if (method == WriteMethod::bulk && warehouse_.bucket() == nullptr) {
      session_.warn({{.code = "redshift.bulk_fallback",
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

  void fill_staging(Connection& connection, const StagedBatch& staged, Stop stop) {
    const Load& load = staged.load;
    if (staged.upload != nullptr) {
      staged.upload->copy(connection, load.staging, load.rows_in_files, settings_, stop);
    }
    for (const std::string& rows : load.value_lists) {
      connection.run(insert_into(load.staging) + rows, stop);
    }
  }

  void merge(Connection& connection, const StagedBatch& staged, Stop stop) {
    const Load& load = staged.load;
    connection.run(create_staging(load.staging), stop);
    fill_staging(connection, staged, stop);
    LockWatch& watch = session_.watch(table_.name);
    if (!table_.key.empty()) {
      clear_keys(watch, load.staging, staged.keeps_columns, stop);
    } else if (load.has_deletes) {
      remove_rows(connection, watch, load.staging, stop);
    }
    insert_and_drop(watch, load, stop);
  }

  // Patches are made into whole rows and put like any others, so they need no further grant.
  void merge_patches(Connection& connection, const std::vector<StagedBatch>& groups,
                     bool keeps_columns, Stop stop) {
    Load whole{.staging = {{.name = staging_name(owner_)}, table_.fields}, .has_puts = true};
    for (Field& field : whole.staging.fields) {
      // Another writer may have widened the column, and put a longer value there.
      if (field.type.is_varchar()) field.type = varchar(longest_varchar);
    }
    connection.run(create_staging(whole.staging), stop);
    LockWatch& watch = session_.watch(table_.name);
    rows_patched_ = 0;
    for (const StagedBatch& group : groups) {
      const Staging& patches = group.load.staging;
      connection.run(create_staging(patches), stop);
      fill_staging(connection, group, stop);
      rows_patched_ += watch.run(complete_patches(table_, patches, whole.staging), stop).affected();
      connection.run("DROP TABLE " + quote_table(patches.name), stop);
    }
    clear_keys(watch, whole.staging, keeps_columns, stop);
    insert_and_drop(watch, whole, stop);
  }

  // Afterwards the table has none of the keys that are still to be inserted.
  void clear_keys(LockWatch& watch, const Staging& staging, bool keeps_columns, Stop stop) {
    if (keeps_columns) {
      for (const std::string& step : update_in_place(table_, staging)) watch.run(step, stop);
    } else {
      watch.run(delete_staged_keys(table_, staging), stop);
    }
  }

  void remove_rows(Connection& connection, LockWatch& watch, const Staging& staging, Stop stop) {
    const std::optional<CatalogTable> found = read_table(connection, table_.name, stop);
    if (!found || found->columns.empty()) {
      throw Error(
          {.code = "redshift.missing_object",
           .summary = fmt::format("Redshift no longer shows the table {}.", to_string(table_.name)),
           .fix = "Restore it and its grants, or change the pipeline to match.",
           .retry = Retry::with_backoff});
    }
    const std::string query = longest_binary_query(table_, staging);
    const std::size_t longest =
        query.empty() ? 0 : std::stoul(connection.run(query, stop).front().text(0));
    for (const std::string& step : remove_staged_rows(table_, *found, staging, longest)) {
      watch.run(step, stop);
    }
  }

  void insert_and_drop(LockWatch& watch, const Load& load, Stop stop) {
    if (load.has_puts) watch.run(insert_staged_rows(table_, load.staging), stop);
    watch.run("DROP TABLE " + quote_table(load.staging.name), stop);
  }

  // ALTER TABLE APPEND cannot be part of a transaction, so it serves only where there turns out to
  // be nothing to delete.
  void append(Connection& connection, const StagedBatch& staged, Stop stop) {
    const Load& load = staged.load;
    const std::string table = quote_table(table_.name);
    const std::string staging = quote_table(load.staging.name);
    connection.run("DROP TABLE IF EXISTS " + staging, stop);
    connection.run(fmt::format("CREATE TABLE {} (LIKE {})", staging, table), stop);
    fill_staging(connection, staged, stop);
    LockWatch& watch = session_.watch(table_.name);
    if (watch.run(delete_staged_keys(table_, load.staging), stop).affected() > 0) {
      return insert_and_drop(watch, load, stop);
    }
    watch.run("COMMIT", stop);
    try {
      watch.run(fmt::format("ALTER TABLE {} APPEND FROM {}", table, staging), stop);
    } catch (const ServerError& error) {
      if (error.problem().retry == Retry::with_backoff) throw;
      give_up_appending(error.problem());
      connection.run("BEGIN", stop);
      return insert_and_drop(watch, load, stop);
    }
    connection.run("DROP TABLE " + staging, stop);
  }

  void give_up_appending(const Problem& refusal) {
    may_append_ = false;
    session_.warn(
        {{.code = "redshift.append_refused",
          .summary = fmt::format("ALTER TABLE APPEND was refused for {}, so rows are inserted.",
                                 to_string(table_.name)),
          .cause = refusal.cause,
          .fix = "Make Rowtide's user the table's owner, or turn alter_table_append off."}});
  }

  WriteSession& session_;
  Warehouse& warehouse_;
  const Settings& settings_;
  Destination table_;
  std::string owner_;
  std::string folder_;
  Widener widener_;
  bool may_append_;
  WriteMethod method_ = WriteMethod::standard;  // The last write's, which patches follow.
  std::size_t rows_patched_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> WriteSession::open_writer(const TableMapping& mapping, Stop /*stop*/) {
  return std::make_unique<StagingWriter>(*this, warehouse_, mapping);
}

}  // namespace rowtide::redshift
