// The TableWriter that WriteSession::open_writer() makes.

#include <fmt/core.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/ddl.h"
#include "connectors/redshift/load.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/session.h"
#include "connectors/redshift/upload.h"
#include "sdk/sql/address.h"

namespace rowtide::redshift {
namespace {

UnfitRows too_long(const WriteBatch& batch, std::size_t column, const Field& field,
                   const ColumnType& wider, std::string_view obstacle) {
  UnfitRows::Reasons reasons;
  std::size_t number = 0;
  for (const Rows* rows : {&batch.inserts, &batch.upserts}) {
    for (std::size_t row = 0; row < rows->size(); ++row, ++number) {
      const std::size_t bytes = (*rows)[row][column].value().size();
      if (bytes <= field.type.bytes) continue;
      Problem& problem = reasons[number] = refused_value(
          field.name, fmt::format("has {} bytes, and its column is {}", bytes, field.type.name));
      problem.cause += obstacle;
      problem.fix = fmt::format("Make the column {}, or correct the source's row.", wider.name);
    }
  }
  return UnfitRows(std::move(reasons));
}

// Widens a text column so that it holds `bytes`, the longest value that `batch` has for it, and
// notes the new width in `table`. Returns a warning if it had to alter the table, and throws
// UnfitRows if it cannot.
std::optional<Problem> widen(Warehouse& warehouse, Destination& table, std::size_t column,
                             std::size_t bytes, const WriteBatch& batch, Stop stop) {
  Field& field = table.fields[column];
  const Warehouse::Turn turn = warehouse.take_turn(table.name, stop);
  const Warehouse::Lease connection = warehouse.lease(stop);
  // Another writer, or the user, may have widened the column already.
  const CatalogTable now = read_table(*connection, table.name, stop).value_or(CatalogTable{});
  const CatalogColumn* const found = now.column(field.name);
  if (found != nullptr && found->type.kind == Kind::text) field.type = found->type;
  if (field.type.bytes >= bytes) return std::nullopt;

  const ColumnType wider = varchar(std::bit_ceil(bytes));
  if (!field.type.is_varchar() || !warehouse.settings().flag("widen_columns")) {
    throw too_long(batch, column, field, wider, "");
  }
  try {
    connection->run(resize_column(table.name, field.name, wider), stop);
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    throw too_long(batch, column, field, wider,
                   " It could not be widened: " + error.problem().cause);
  }
  const ColumnType narrower = std::exchange(field.type, wider);
  return Problem{.code = "redshift.column_widened",
                 .summary = fmt::format("Column `{}` of {} was widened from {} to {}.", field.name,
                                        to_string(table.name), narrower.name, wider.name),
                 .fix = "To refuse longer values instead, set widen_columns to false."};
}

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
// would reset columns that are not mapped, it updates the rows that exist.
class StagingWriter final : public TableWriter {
 public:
  StagingWriter(WriteSession& session, Warehouse& warehouse, const TableMapping& mapping)
      : session_(session),
        warehouse_(warehouse),
        settings_(warehouse.settings()),
        table_(mapping),
        owner_(mapping.owner),
        folder_(entity_folder(mapping)),
        may_append_(settings_.flag("alter_table_append")) {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    session_.write([&] { stage_and_merge(batch, method, stop); }, stop);
  }

  void erase(const Rows& addresses, Stop stop) override {
    write({.deletes = sql::keys_at(addresses, table_.key.size())}, WriteMethod::standard, stop);
  }

  // Redshift's TRUNCATE cannot be part of a transaction: it commits by itself, so a fence could not
  // stop it. It also needs the table's owner. So this deletes the rows instead.
  void truncate(Stop stop) override {
    const auto delete_all = [this](Connection& connection, Stop step_stop) {
      connection.run("DELETE " + from_scope(table_), step_stop);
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
    for (std::size_t column = 0; column < table_.fields.size(); ++column) {
      const ColumnType& type = table_.fields[column].type;
      if (type.kind != Kind::text || load.longest[column] <= type.bytes) continue;
      session_.suspend(stop);  // ALTER COLUMN cannot be part of a transaction.
      session_.warn(widen(warehouse_, table_, column, load.longest[column], batch, stop));
    }
    // Nothing tells a writer that the table has gained a column, so it looks each time.
    const auto table = load.has_puts ? session_.look_up(table_.name, stop) : std::nullopt;
    staged.keeps_columns = table && table->columns.size() > table_.fields.size();
    // An append would commit earlier writes, and give an unmapped column NULL for its default.
    const bool appends = may_append_ && !load.files.empty() && !session_.holds_work() &&
                         !staged.keeps_columns && batch.inserts.size() == batch.size();
    load.staging.name = {.name = staging_name(owner_)};
    if (!load.files.empty()) {
      load.staging.name.schema = staging_schema(settings_);
      if (appends) load.staging.name = append_table(settings_, owner_);
      staged.upload = &session_.new_upload(folder_);
      staged.upload->send(std::exchange(load.files, {}), stop);
    }
    auto step = [this, appends, kept = std::move(staged)](Connection& connection, Stop step_stop) {
      appends ? append(connection, kept, step_stop) : merge(connection, kept, step_stop);
    };
    session_.add_step(table_.name, std::move(step), stop);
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
    if (staged.keeps_columns) {
      for (const std::string& step : update_in_place(table_, load.staging)) watch.run(step, stop);
    } else {
      watch.run(delete_staged_keys(table_, load.staging), stop);
    }
    insert_and_drop(watch, load, stop);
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
  bool may_append_;
};

}  // namespace

std::unique_ptr<TableWriter> WriteSession::open_writer(const TableMapping& mapping, Stop /*stop*/) {
  return std::make_unique<StagingWriter>(*this, warehouse_, mapping);
}

}  // namespace rowtide::redshift
