#include "connectors/postgres/target/writer.h"

#include <fmt/core.h>

#include <chrono>
#include <functional>
#include <string>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/origins.h"
#include "connectors/postgres/target/destination.h"
#include "connectors/postgres/target/fence.h"
#include "connectors/postgres/text_array.h"
#include "sdk/sql/address.h"
#include "sdk/sql/patches.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// Below this, planning a set-based statement costs more than running a prepared one for each row.
constexpr std::size_t least_bulk_rows = 32;

// Far below the usual deadlock_timeout, after which the server looks for a victim.
constexpr const char* wait_briefly = "SET LOCAL lock_timeout = '100ms'";
constexpr int most_brief_waits = 100;

// Users write their functions for the search path that a role usually has.
constexpr const char* use_usual_search_path = "SET LOCAL search_path TO DEFAULT";

// Whether to trust a batch's hint. One that has proved wrong will probably be so for a while.
class Hope {
 public:
  bool holds() { return cautious_for_ == 0 || --cautious_for_ == 0; }
  void dash() { cautious_for_ = cautious_batches; }

 private:
  static constexpr int cautious_batches = 9;
  int cautious_for_ = 0;
};

bool goes_in_bulk(const Rows& rows, WriteMethod method) {
  if (method == WriteMethod::automatic) return rows.size() >= least_bulk_rows;
  return method == WriteMethod::bulk && !rows.empty();
}

// One operation, for a few rows and for many.
class RowStatement {
 public:
  using Render = std::string(const sql::Dialect&, const sql::Table&, sql::Input);

  RowStatement(Render& render, const sql::Table& table)
      : one_row_(render(dialect(), table, sql::Input::one_row)),
        staged_(render(dialect(), table, sql::Input::staged)) {}

  void run(Connection& connection, const Rows& rows, WriteMethod method, Stop stop) const {
    if (goes_in_bulk(rows, method)) {
      stage(rows, [&](Row parameters) { connection.query(staged_, parameters, stop); });
    } else if (!rows.empty()) {
      connection.run_for_each(one_row_, rows, stop);
    }
  }

 private:
  std::string one_row_;
  std::string staged_;
};

// Returns the number of rows that it found.
std::size_t update_staged(Connection& connection, const std::string& update, const Rows& rows,
                          Stop stop) {
  std::size_t found = 0;
  stage(rows, [&](Row staged) { found += connection.query(update, staged, stop).affected(); });
  return found;
}

std::string emptying_statement(const Destination& destination, const TableMapping& mapping,
                               ForeignKeys foreign_keys) {
  if (mapping.scope.empty() && destination.relation.rights.truncate && !foreign_keys.incoming) {
    return "TRUNCATE " + dialect().own_rows(destination.table);
  }
  return "DELETE " + sql::from_scope(dialect(), destination.table, mapping.scope);
}

void leave_note(Connection& connection, const WriteBatch& batch, Stop stop) {
  if (batch.note.empty()) return;
  connection.query("SELECT pg_logical_emit_message(true, $1::text, $2::bytea)",
                   {std::string(note_prefix), batch.note}, stop);
}

class TableWriter final : public Writer {
 public:
  TableWriter(Pool<Connection>& pool, const TableMapping& mapping, const Destination& destination,
              Strategy strategy, ForeignKeys foreign_keys, bool gives_way, bool calls_functions)
      : pool_(pool),
        relation_(destination.relation),
        table_(destination.table),
        acts_as_replica_(foreign_keys.any),
        gives_way_(gives_way),
        key_(mapping.key),
        strategy_(strategy),
        begin_(fmt::format("BEGIN; {}; {}; {}; {}", lock_statement(mapping.owner, writes_alone()),
                           foreign_keys.any ? act_as_replica : "", gives_way ? wait_briefly : "",
                           calls_functions ? use_usual_search_path : "")),
        copy_destination_(fmt::format("{} ({})", quote(mapping.table),
                                      sql::column_names(dialect(), destination.table))),
        empty_(emptying_statement(destination, mapping, foreign_keys)),
        delete_(sql::delete_by_key, destination.table),
        put_(strategy_ == Strategy::upsert ? sql::upsert : sql::insert, destination.table),
        update_(key_.size() < mapping.columns.size()
                    ? sql::update_from_staged(dialect(), destination.table)
                    : "") {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    if (batch.size() == 0) return;
    if (strategy_ == Strategy::append) return append(batch, method, stop);
    if (batch.size() == 1 && !batch.deletes.empty()) return delete_one(batch, stop);
    if (strategy_ == Strategy::merge && try_to_merge(batch, method, stop)) return;
    bool hopeful =
        !writes_alone() && goes_in_bulk(batch.inserts, method) && inserts_are_new_.holds();
    bool replaces = strategy_ != Strategy::upsert;
    const auto attempt = [&](Connection& connection) {
      leave_note(connection, batch, stop);
      delete_.run(connection, batch.deletes, method, stop);
      if (!batch.deletes.empty()) require_no_cascade(connection, stop);
      if (replaces) return replace(connection, batch, method, /*inserts_are_new=*/hopeful, stop);
      // Updates go first, because inserts may take over the unique values that they give up.
      if (!update(connection, batch.upserts, method, stop)) {
        put(connection, batch.upserts, method, /*are_new=*/false, stop);
      }
      put(connection, batch.inserts, method, /*are_new=*/hopeful, stop);
    };
    // A replacement can also clash with another writer that has just committed.
    for (int retries = writes_alone() ? 0 : 1;;) {
      try {
        return transact(attempt, stop);
      } catch (const Error& error) {
        if (!error.problem().conflict) throw;
        if (hopeful) {
          inserts_are_new_.dash();
          hopeful = false;
        } else if (!replaces && batch.inserts.size() + batch.upserts.size() > 1) {
          replaces = true;  // The rows may be exchanging unique values.
        } else if (strategy_ == Strategy::upsert || retries-- == 0) {
          throw;
        }
      }
    }
  }

  bool patch(const Rows& rows, Stop stop) override {
    if (strategy_ != Strategy::upsert) return false;
    std::size_t found = 0;
    const auto update_each_kind = [&](Connection& connection) {
      found = 0;
      for (const auto& [part, values] : sql::group_patches(table_, rows)) {
        if (part.columns.size() == key_.size()) continue;
        found += update_staged(connection, sql::update_from_staged(dialect(), part), values, stop);
      }
    };
    transact(update_each_kind, stop);
    return found == rows.size();
  }

  void erase(const Rows& addresses, Stop stop) override {
    write({.deletes = sql::keys_at(addresses, key_.size())}, WriteMethod::automatic, stop);
  }

  void empty(Stop stop) override {
    const auto remove_all = [&](Connection& connection) {
      connection.run(empty_, stop);
      require_no_cascade(connection, stop);
    };
    transact(remove_all, stop);
  }

 private:
  bool writes_alone() const {
    return strategy_ == Strategy::replace_alone || strategy_ == Strategy::merge;
  }

  // Returns false if a row was refused, as when it no longer suits its child. Replacing it may
  // work.
  bool try_to_merge(const WriteBatch& batch, WriteMethod method, Stop stop) {
    const std::string insert = sql::insert_missing(dialect(), table_);
    const auto merge = [&](Connection& connection) {
      leave_note(connection, batch, stop);
      delete_.run(connection, batch.deletes, method, stop);
      if (!batch.deletes.empty()) require_no_cascade(connection, stop);
      for (const Rows* rows : {&batch.upserts, &batch.inserts}) {
        if (rows->empty()) continue;
        if (!update_.empty()) update_staged(connection, update_, *rows, stop);
        stage(*rows, [&](Row staged) { connection.query(insert, staged, stop); });
      }
    };
    try {
      transact(merge, stop);
      return true;
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      return false;
    }
  }

  void append(const WriteBatch& batch, WriteMethod method, Stop stop) {
    if (!batch.is_first_copy) throw table_changed("The primary key of {} has yet to be built.");
    const auto load = [&](Connection& connection) {
      put(connection, batch.inserts, method, /*are_new=*/true, stop);
    };
    transact(load, stop);
  }

  Error table_changed(fmt::format_string<std::string> summary) const {
    return Error({.code = "postgres.table_changed",
                  .summary = fmt::format(summary, to_string(relation_.name)),
                  .fix = "Rowtide reads the table's definition again.",
                  .retry = Retry::with_backoff});
  }

  // A key that the database's encoding cannot spell belongs to no row.
  void delete_one(const WriteBatch& batch, Stop stop) {
    const auto remove = [&](Connection& connection) {
      leave_note(connection, batch, stop);
      try {
        delete_.run(connection, batch.deletes, WriteMethod::standard, stop);
        require_no_cascade(connection, stop);
      } catch (const ServerError& error) {
        if (!error.is(sqlstate::untranslatable_character)) throw;
      }
    };
    transact(remove, stop);
  }

  // Through a foreign key that came since this writer was opened, a delete may have reached other
  // tables. The delete's lock keeps any further one out.
  void require_no_cascade(Connection& connection, Stop stop) const {
    if (acts_as_replica_ || !read_foreign_keys(connection, relation_, stop).incoming) return;
    throw table_changed("A foreign key now refers to {}.");
  }

  // COMMIT leaves only once all else has been answered, so a write that we give up on cannot land.
  void transact(const std::function<void(Connection&)>& work, Stop stop) {
    const auto connection = pool_.lease(stop);
    for (int tries = 1;; ++tries) {
      try {
        connection->run(begin_, stop);
        work(*connection);
        connection->run("COMMIT", stop);
        return;
      } catch (const ServerError& error) {
        const bool tries_again =
            gives_way_ && error.is(sqlstate::lock_not_available) && tries < most_brief_waits;
        if (tries_again || error.blames_a_value()) connection->run("ROLLBACK", stop);
        if (!tries_again) throw Error(error.as_write_problem());
      }
      sleep_for(std::chrono::milliseconds(5 * tries), stop);
    }
  }

  // Takes out all the rows that the batch puts before it puts any.
  void replace(Connection& connection, const WriteBatch& batch, WriteMethod method,
               bool inserts_are_new, Stop stop) const {
    Rows rows(table_.columns.size());
    for (const Row row : batch.upserts) rows.append(row);
    if (!inserts_are_new) {
      for (const Row row : batch.inserts) rows.append(row);
    }
    if (!rows.empty()) {
      const std::vector<std::string> unmapped = read_unmapped_columns(connection, table_, stop);
      if (unmapped.empty()) {
        delete_.run(connection, rows.project(key_), method, stop);
      } else {
        rows = replace_existing(connection, rows, unmapped, stop);
      }
      require_no_cascade(connection, stop);
      put(connection, rows, method, /*are_new=*/true, stop);
    }
    if (inserts_are_new) put(connection, batch.inserts, method, /*are_new=*/true, stop);
  }

  // Each row that the table has comes back with its `unmapped` columns. Returns the other rows.
  Rows replace_existing(Connection& connection, const Rows& rows,
                        std::span<const std::string> unmapped, Stop stop) const {
    Rows numbered_keys(key_.size() + 1);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      numbered_keys.append(rows[index], key_);
      numbered_keys.push_copy(Cell(std::to_string(index)));
    }
    const std::string take_out = sql::take_out(dialect(), table_, unmapped);
    std::vector<bool> exists(rows.size());
    Rows whole(rows.width() + unmapped.size());
    stage(numbered_keys, [&](Row staged) {
      for (const Record old : connection.query(take_out, staged, stop)) {
        const auto index = old.number<std::size_t>(0);
        if (exists.at(index)) continue;  // With no unique index, a key can be there twice.
        exists[index] = true;
        whole.append(rows[index]);
        for (int field = 1; field <= std::ssize(unmapped); ++field)
          whole.push_copy(old.cell(field));
      }
    });
    const auto quoted = [](const std::string& name) { return dialect().identifier(name); };
    if (!whole.empty()) {
      connection.copy_in(
          fmt::format("{} ({}, {})", quote(table_.name), sql::column_names(dialect(), table_),
                      sql::list(unmapped, quoted)),
          whole, stop);
    }
    Rows others(rows.width());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!exists[index]) others.append(rows[index]);
    }
    return others;
  }

  // Cheaper than an upsert, which locks each row first. Returns whether it found them all.
  bool update(Connection& connection, const Rows& rows, WriteMethod method, Stop stop) {
    if (update_.empty() || !goes_in_bulk(rows, method) || !upserts_are_there_.holds()) return false;
    const std::size_t found = update_staged(connection, update_, rows, stop);
    if (found != rows.size()) upserts_are_there_.dash();
    return found == rows.size();
  }

  void put(Connection& connection, const Rows& rows, WriteMethod method, bool are_new,
           Stop stop) const {
    if (are_new && goes_in_bulk(rows, method)) {
      connection.copy_in(copy_destination_, rows, stop);
    } else {
      put_.run(connection, rows, method, stop);
    }
  }

  Pool<Connection>& pool_;
  Relation relation_;
  sql::Table table_;
  bool acts_as_replica_;
  bool gives_way_;
  std::vector<std::size_t> key_;
  Strategy strategy_;
  std::string begin_;
  std::string copy_destination_;
  std::string empty_;
  RowStatement delete_;
  RowStatement put_;
  std::string update_;  // Empty if the key is all there is.
  Hope inserts_are_new_;
  Hope upserts_are_there_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Pool<Connection>& pool, const TableMapping& mapping,
                                    bool gives_way, Stop stop) {
  const auto connection = pool.lease(stop);
  const Destination destination = read_destination(*connection, mapping, stop);
  return std::make_unique<TableWriter>(
      pool, mapping, destination, strategy_for(*connection, destination.relation, mapping, stop),
      read_foreign_keys(*connection, destination.relation, stop), gives_way,
      calls_user_functions(*connection, destination.relation, stop));
}

}  // namespace rowtide::postgres
