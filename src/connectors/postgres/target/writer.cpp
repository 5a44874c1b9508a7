// The TableWriter that WriteSession::open_writer() makes.

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/origins.h"
#include "connectors/postgres/target/destination.h"
#include "connectors/postgres/target/equal_rows.h"
#include "connectors/postgres/target/session.h"
#include "sdk/sql/address.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// With fewer rows, planning a set-based statement costs more than running a prepared one for each.
constexpr std::size_t least_bulk_rows = 32;

constexpr std::string_view data_exception = "22";

// Whether to trust a batch's split into inserts and upserts. A hint that has proved wrong will
// probably be wrong for a while, so the next few batches are not trusted.
class HintTrust {
 public:
  bool holds() { return cautious_for_ == 0 || --cautious_for_ == 0; }
  void lose() { cautious_for_ = cautious_batches; }

 private:
  static constexpr int cautious_batches = 9;
  int cautious_for_ = 0;
};

bool goes_in_bulk(const Rows& rows, WriteMethod method) {
  if (method == WriteMethod::automatic) return rows.size() >= least_bulk_rows;
  return method == WriteMethod::bulk && !rows.empty();
}

// Runs one operation as a prepared statement for a few rows, or as a set-based one for many. The
// text is made for each write, since keeping it would take kilobytes for each table.
using Render = std::string(const sql::Dialect&, const sql::Table&, sql::Input);
void run_for_rows(Connection& connection, Render& render, const sql::Table& table, const Rows& rows,
                  WriteMethod method, Stop stop) {
  if (goes_in_bulk(rows, method)) {
    const std::string staged = render(dialect(), table, sql::Input::staged);
    stage(rows, [&](Row parameters) { connection.query(staged, parameters, stop); });
  } else if (!rows.empty()) {
    connection.run_for_each(render(dialect(), table, sql::Input::one_row), rows, stop);
  }
}

// Returns the number of rows that it found.
std::size_t run_staged(Connection& connection, const std::string& statement, const Rows& rows,
                       Stop stop) {
  std::size_t found = 0;
  stage(rows, [&](Row staged) { found += connection.query(statement, staged, stop).affected(); });
  return found;
}

Rows all_puts(const WriteBatch& batch, std::size_t width) {
  Rows rows(width);
  for (const Row row : batch.upserts) rows.append(row);
  for (const Row row : batch.inserts) rows.append(row);
  return rows;
}

// A TRUNCATE would make readers wait for the commit, and show some of them an empty table.
std::string emptying_statement(const Destination& destination, const TableMapping& mapping,
                               bool is_atomic) {
  const TableFacts& facts = *destination.facts;
  if (!is_atomic && mapping.scope.empty() && facts.relation.rights.truncate &&
      !facts.foreign_keys.incoming) {
    return "TRUNCATE " + dialect().own_rows(destination.table);
  }
  return "DELETE " + sql::from_scope(dialect(), destination.table, mapping.scope);
}

// Writes batches to one table by the table's Strategy.
class BatchWriter final : public TableWriter {
 public:
  BatchWriter(WriteSession& session, const TableMapping& mapping, const Destination& destination,
              const TableFacts& facts, bool is_atomic)
      : session_(session),
        guard_(facts.relation),
        table_(destination.table),
        strategy_(strategy_for(facts, mapping)),
        keeps_keys_(facts.foreign_keys.are_kept),
        setup_{lock_statement(mapping.owner, writes_alone()), facts.foreign_keys.are_switched_off(),
               facts.calls_user_functions, facts.foreign_keys.is_in_cycle},
        empty_(emptying_statement(destination, mapping, is_atomic)) {
    if (strategy_ == Strategy::multiset) equal_rows_.emplace(destination);
  }

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    if (batch.size() > 0) session_.write([&] { apply(batch, method, stop); }, stop);
  }

  bool patch(const Rows& rows, Stop stop) override {
    if (strategy_ != Strategy::upsert) return false;
    std::size_t found = 0;
    const auto update_each_group = [&](Connection& connection) {
      found = 0;
      for (const auto& [part, values] : sql::group_patches(table_, rows)) {
        if (part.columns.size() == table_.key.size()) continue;
        found += run_staged(connection, sql::update_from_staged(dialect(), part), values, stop);
      }
    };
    session_.write([&] { session_.attempt(setup_, update_each_group, stop); }, stop);
    return found == rows.size();
  }

  void erase(const Rows& addresses, Stop stop) override {
    write({.deletes = sql::keys_at(addresses, table_.key.size())}, WriteMethod::automatic, stop);
  }

  void truncate(Stop stop) override {
    const auto remove_all = [&](Connection& connection) {
      // Deleting all rows takes as long as the table is large.
      const auto remove = [&] {
        return connection
            .run_patiently(
                empty_, /*waiting=*/[] {}, stop)
            .affected();
      };
      if (empty_.starts_with("DELETE")) return without_cascade(connection, remove, stop);
      connection.run(empty_, stop);
    };
    session_.write([&] { session_.attempt(setup_, remove_all, stop); }, stop);
  }

 private:
  void apply(const WriteBatch& batch, WriteMethod method, Stop stop) {
    if (strategy_ == Strategy::append) return append(batch, method, stop);
    if (batch.size() == 1 && !batch.deletes.empty()) return delete_one(batch, stop);
    if (strategy_ == Strategy::multiset) return delete_and_insert(batch, method, stop);
    if (strategy_ == Strategy::merge && try_to_merge(batch, method, stop)) return;
    bool trusts_inserts =
        !writes_alone() && goes_in_bulk(batch.inserts, method) && inserts_are_new_.holds();
    bool replaces = strategy_ != Strategy::upsert;
    const auto work = [&](Connection& connection) {
      note_and_delete(connection, batch, method, stop);
      if (replaces) return replace(connection, batch, method, trusts_inserts, stop);
      if (goes_as_one(batch, method))
        return put(connection, all_puts(batch, table_.columns.size()), method, /*are_new=*/false,
                   stop);
      // Updates go first, because inserts may take over the unique values that they give up.
      if (!update(connection, batch.upserts, method, stop)) {
        put(connection, batch.upserts, method, /*are_new=*/false, stop);
      }
      put(connection, batch.inserts, method, /*are_new=*/trusts_inserts, stop);
    };
    // A replacement can also clash with another writer that has just committed.
    for (int retries = writes_alone() ? 0 : 1;;) {
      try {
        if (trusts_inserts && batch.size() == batch.inserts.size() && batch.note.empty())
          return session_.attempt_copy(setup_, copy_destination(), batch.inserts, stop);
        return session_.attempt(setup_, work, stop);
      } catch (const ServerError& error) {
        if (!error.as_write_problem().conflict) throw;
        if (trusts_inserts) {
          inserts_are_new_.lose();
          trusts_inserts = false;
        } else if (!replaces && batch.inserts.size() + batch.upserts.size() > 1) {
          replaces = true;  // The rows may be exchanging unique values.
        } else if (strategy_ == Strategy::upsert || retries-- == 0) {
          throw;
        }
      }
    }
  }

  void note_and_delete(Connection& connection, const WriteBatch& batch, WriteMethod method,
                       Stop stop) const {
    if (!batch.note.empty()) {
      connection.query("SELECT pg_logical_emit_message(true, $1::text, $2::bytea)",
                       {std::string(note_prefix), batch.note}, stop);
    }
    if (!batch.deletes.empty()) delete_rows(connection, batch.deletes, method, stop);
  }

  void delete_rows(Connection& connection, const Rows& rows, WriteMethod method, Stop stop) const {
    const auto remove = [&]() -> std::size_t {
      if (equal_rows_) return equal_rows_->remove(connection, rows, stop);
      if (keeps_keys_) {
        return run_staged(connection, sql::delete_by_key(dialect(), table_, sql::Input::staged),
                          rows, stop);
      }
      run_for_rows(connection, sql::delete_by_key, table_, rows, method, stop);
      return rows.size();
    };
    without_cascade(connection, remove, stop);
  }

  // Whether updates and inserts share a statement. For a few rows that saves a round trip. Under
  // foreign keys it lets them refer to each other, because keys are checked as a statement ends.
  bool goes_as_one(const WriteBatch& batch, WriteMethod method) const {
    if (batch.upserts.empty() || batch.inserts.empty()) return false;
    return keeps_keys_ || (method != WriteMethod::bulk &&
                           batch.upserts.size() + batch.inserts.size() < least_bulk_rows);
  }

  void delete_and_insert(const WriteBatch& batch, WriteMethod method, Stop stop) {
    const auto work = [&](Connection& connection) {
      note_and_delete(connection, batch, method, stop);
      put(connection, batch.inserts, method, /*are_new=*/true, stop);
    };
    session_.attempt(setup_, work, stop);
  }

  bool writes_alone() const {
    return strategy_ == Strategy::replace_alone || strategy_ == Strategy::merge;
  }

  // Returns false if a row was refused, as when it no longer suits the child table that it is in.
  // Replacing the row may still work.
  bool try_to_merge(const WriteBatch& batch, WriteMethod method, Stop stop) {
    const std::string insert = sql::insert_missing(dialect(), table_);
    const auto merge = [&](Connection& connection) {
      note_and_delete(connection, batch, method, stop);
      for (const Rows* rows : {&batch.upserts, &batch.inserts}) {
        if (rows->empty()) continue;
        if (has_values()) update_by_key(connection, *rows, stop);
        stage(*rows, [&](Row staged) { connection.query(insert, staged, stop); });
      }
    };
    try {
      session_.attempt(setup_, merge, stop);
      return true;
    } catch (const ServerError& error) {
      if (!error.blames_a_value()) throw;
      return false;
    }
  }

  void append(const WriteBatch& batch, WriteMethod method, Stop stop) {
    if (!batch.is_first_copy) throw table_changed("The primary key of {} has yet to be built.");
    const auto load = [&](Connection& connection) {
      put(connection, batch.inserts, method, /*are_new=*/true, stop);
    };
    session_.attempt(setup_, load, stop);
  }

  Error table_changed(fmt::format_string<std::string> summary) const {
    return Error({.code = "postgres.table_changed",
                  .summary = fmt::format(summary, to_string(table_.name)),
                  .fix = "Rowtide reads the table's definition again.",
                  .retry = Retry::with_backoff});
  }

  // A key that the database's encoding cannot represent belongs to no row, so its delete succeeds.
  // So does that of a whole row with a value that its column cannot hold.
  void delete_one(const WriteBatch& batch, Stop stop) {
    const auto remove = [&](Connection& connection) {
      note_and_delete(connection, batch, WriteMethod::standard, stop);
    };
    try {
      session_.attempt(setup_, remove, stop);
    } catch (const ServerError& error) {
      const bool is_unstorable =
          equal_rows_ && error.is(data_exception) && !setup_.calls_user_functions;
      if (!is_unstorable && !error.is(sqlstate::untranslatable_character)) throw;
    }
  }

  // Runs `remove`, which deletes rows. Where keys are kept, it must return how many.
  void without_cascade(Connection& connection, const std::function<std::size_t()>& remove,
                       Stop stop) const {
    if (keeps_keys_) return guard_.forbid_cascade(connection, remove, stop);
    remove();
    // If a foreign key was added since this writer was opened, the delete may have cascaded. Its
    // lock keeps any further foreign key from being added after this check.
    if (!setup_.acts_as_replica && guard_.is_referenced(connection, stop))
      throw table_changed("A foreign key now refers to {}.");
  }

  // Deletes all the rows that the batch puts before it puts any, so they can swap unique values.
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
        delete_rows(connection, rows.project(table_.key), method, stop);
      } else {
        rows = replace_existing(connection, rows, unmapped, stop);
      }
      put(connection, rows, method, /*are_new=*/true, stop);
    }
    if (inserts_are_new) put(connection, batch.inserts, method, /*are_new=*/true, stop);
  }

  // Deletes and inserts again each row that the table has, keeping the values of its `unmapped`
  // columns. Returns the rows that the table lacks.
  Rows replace_existing(Connection& connection, const Rows& rows,
                        std::span<const std::string> unmapped, Stop stop) const {
    Rows numbered_keys(table_.key.size() + 1);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      numbered_keys.append(rows[index], table_.key);
      numbered_keys.push_copy(Cell(std::to_string(index)));
    }
    const std::string take_out = sql::take_out(dialect(), table_, unmapped);
    std::vector<bool> exists(rows.size());
    Rows whole(rows.width() + unmapped.size());
    const auto take = [&](Row staged) {
      for (const Record old : connection.query(take_out, staged, stop)) {
        const auto index = old.number<std::size_t>(0);
        if (exists.at(index)) continue;  // With no unique index, a key can be there twice.
        exists[index] = true;
        whole.append(rows[index]);
        for (int field = 1; field <= std::ssize(unmapped); ++field)
          whole.push_copy(old.cell(field));
      }
    };
    const auto remove = [&] {
      stage(numbered_keys, take);
      return whole.size();
    };
    without_cascade(connection, remove, stop);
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

  std::string copy_destination() const {
    return fmt::format("{} ({})", quote(table_.name), sql::column_names(dialect(), table_));
  }

  bool has_values() const { return table_.key.size() < table_.columns.size(); }

  // Returns the number of rows that it found.
  std::size_t update_by_key(Connection& connection, const Rows& rows, Stop stop) const {
    return run_staged(connection, sql::update_from_staged(dialect(), table_), rows, stop);
  }

  // An UPDATE is cheaper than an upsert, which locks each row first. Returns whether it found all
  // the rows.
  bool update(Connection& connection, const Rows& rows, WriteMethod method, Stop stop) {
    if (!has_values() || !goes_in_bulk(rows, method) || !upserts_are_there_.holds()) return false;
    const std::size_t found = update_by_key(connection, rows, stop);
    if (found != rows.size()) upserts_are_there_.lose();
    return found == rows.size();
  }

  void put(Connection& connection, const Rows& rows, WriteMethod method, bool are_new,
           Stop stop) const {
    if (are_new && goes_in_bulk(rows, method)) {
      connection.copy_in(copy_destination(), rows, stop);
    } else {
      run_for_rows(connection, strategy_ == Strategy::upsert ? sql::upsert : sql::insert, table_,
                   rows, keeps_keys_ ? WriteMethod::bulk : method, stop);
    }
  }

  WriteSession& session_;
  CascadeGuard guard_;
  sql::Table table_;
  Strategy strategy_;
  bool keeps_keys_;  // Its foreign keys are in force.
  WriteSetup setup_;
  std::string empty_;
  std::optional<EqualRows> equal_rows_;  // Deletes, if there is no key.
  HintTrust inserts_are_new_;
  HintTrust upserts_are_there_;
};

}  // namespace

std::unique_ptr<TableWriter> WriteSession::open_writer(const TableMapping& mapping, Stop stop) {
  const Destination table = find_(mapping, stop);
  return std::make_unique<BatchWriter>(*this, mapping, table, *table.facts, terms_.is_atomic);
}

}  // namespace rowtide::postgres
