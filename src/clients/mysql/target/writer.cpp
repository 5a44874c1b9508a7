// The TableWriter that WriteSession::open_writer() makes.

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/equal_rows.h"
#include "clients/mysql/target/session.h"
#include "clients/mysql/target/staging.h"
#include "clients/mysql/target/statements.h"
#include "sdk/sql/address.h"
#include "sdk/sql/reader.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// Mapped rows that are about to replace the rows with their keys, together with the values of the
// unmapped columns, which replacing would otherwise lose.
struct Replacements {
  std::vector<std::string> unmapped;  // The table's other columns that can be written.
  // The rows that the table has, each with one more cell: the values of `unmapped`, as SQL.
  Rows existing;
  Rows others;  // The rows that have no values to keep.
};

// Locks the rows that it reads until the open transaction ends. Borrows from `rows`.
Replacements read_unmapped_values(TaggedConnection& tagged, const Destination& table,
                                  const Rows& rows, StatementLimit limit, Stop stop) {
  Replacements found{.existing = Rows(rows.width() + 1), .others = Rows(rows.width())};
  Connection& connection = tagged.connection();
  std::vector<std::string> selections;
  // Nothing tells a writer that the table has gained a column, so it looks each time.
  for (const CatalogColumn& column : read_columns(connection, table.name, stop)) {
    if (column.is_computed() || std::ranges::count(table.names, column.name) > 0) continue;
    found.unmapped.push_back(column.name);
    selections.push_back(Field(Type{}, column, connection.dialect().traits()).selection());
  }
  if (found.unmapped.empty()) {
    found.others = rows.slice(0, rows.size());
    return found;
  }

  sql::StoredForms forms(table, Reader::Detail::addresses);
  std::unordered_map<std::string, std::string> values_at;
  std::vector<Spelling> spellings;
  const auto note_spellings = [&](std::span<const Connection::Heading> headings) {
    spellings.clear();
    for (const Connection::Heading& heading : headings) spellings.push_back(heading.spelling);
  };
  const auto note_values = [&](Row row) {
    std::string values;
    for (std::size_t column = table.key.size(); column < row.size(); ++column) {
      if (column > table.key.size()) values += ',';
      if (row[column].is_null()) {
        values += "NULL";
      } else {
        append_literal(values, spellings[column], row[column].value());
      }
    }
    values_at.emplace(forms.of_selected(row.first(table.key.size()))[0].value(), values);
  };
  const Rows keys = rows.project(table.key);
  keyed_statements(
      table,
      fmt::format("{}, {} FROM {}", forms.select(), sql::list(selections), quote_table(table.name)),
      encode_keys(table, keys), limit, [&](const std::string& query) {
        connection.visit(query + " FOR UPDATE", note_spellings, note_values, stop);
      });

  const Rows addresses = forms.of_mapped(keys);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto values = values_at.find(std::string(addresses[index][0].value()));
    if (values == values_at.end()) {
      found.others.append(rows[index]);
    } else {
      found.existing.append(rows[index]);
      found.existing.push_copy(Cell(values->second));
    }
  }
  return found;
}

// With fewer rows, a load saves less than its extra statements cost.
constexpr std::size_t least_loaded_rows = 1000;
// After a batch's inserts have met existing rows, this many batches assume that theirs will too.
constexpr int cautious_batches = 8;
constexpr std::uint64_t rows_emptied_at_once = 100'000;

std::size_t size_setting(const TableMapping& mapping, std::string_view name) {
  return static_cast<std::size_t>(mapping.settings.integer(name));
}

Problem fallback_warning(std::string cause, std::string fix) {
  return {.code = "mysql.bulk_fallback",
          .summary = "A bulk load is not possible, so standard writes take its place.",
          .cause = std::move(cause),
          .fix = std::move(fix)};
}

// Returns the size of the largest row's values. Throws UnfitRows for those that a column refuses.
std::size_t screen(const Destination& table, const WriteBatch& batch) {
  UnfitRows::Reasons reasons;
  std::size_t place = 0;
  std::size_t largest = 0;
  std::string scratch;
  for (const Rows* rows : {&batch.inserts, &batch.upserts}) {
    for (const Row row : *rows) {
      std::size_t size = 0;
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (row[i].is_null()) continue;
        const Encoded encoded = table.fields[i].encode(row[i].value(), scratch);
        size += encoded.value.size();
        if (!encoded.refusal.empty())
          reasons.try_emplace(place, refused_value(table.names[i], encoded.refusal));
      }
      largest = std::max(largest, size);
      ++place;
    }
  }
  if (!reasons.empty()) throw UnfitRows(std::move(reasons));
  return largest;
}

// A batch, sorted by what must be done with each row. It borrows from the batch.
struct Work {
  Rows deletes;  // Encoded keys.
  Rows inserts;  // These fail if the table has their key.
  Rows upserts;
  Rows replacements;   // Their keys are among `deletes`.
  Rows whole_deletes;  // Mapped rows, where the table has no key.
};

// Writes batches to one table, by statements or by LOAD DATA. Where the server or the grants rule
// out a load, it falls back to statements and warns.
class BatchWriter final : public TableWriter {
 public:
  BatchWriter(WriteSession& session, const Cluster& cluster, const TableMapping& mapping,
              Connection& connection, Stop stop)
      : session_(session),
        owner_(mapping.owner),
        traits_(connection.dialect().traits()),
        table_(read_destination(connection, mapping, stop)),
        staging_(cluster.endpoint().settings, mapping.owner),
        staging_definition_(staging_.create_statement(table_, connection.dialect())),
        write_rows_(size_setting(mapping, "write_rows")),
        delete_rows_(size_setting(mapping, "delete_rows")),
        load_rows_(size_setting(mapping, "load_rows")),
        prepares_(cluster.endpoint().settings.flag("prepared_statements")) {
    const Grants grants = Grants::of(connection, stop);
    may_truncate_ = traits_.truncates && grants.cover({{"DROP"}, table_.name});
    if (staging_.is_wanted()) staging_needs_ = staging_.prerequisites(connection, grants, stop);
    for (const Field& field : table_.fields) spellings_.push_back(field.spelling());
  }

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    session_.write([&] { write_or_fall_back(batch, method, stop); });
  }

  bool patch(const Rows& rows, Stop stop) override {
    // With no index, each update would read the whole table.
    if (table_.strategy == Strategy::replace_alone) return false;
    bool found_all = false;
    const auto update = [&](TaggedConnection& tagged) {
      const auto statements =
          patch_statements(table_, rows, {write_rows_, tagged.largest_statement()});
      if (!statements) return;
      session_.begin(tagged);
      std::uint64_t changed = 0;
      for (const std::string& statement : *statements) changed += tagged.put(statement);
      // The server does not count a row that had these values already.
      found_all = changed == rows.size() || count_present(tagged, rows, stop) == rows.size();
    };
    session_.write([&] { session_.attempt(owner_, table_.names, update, stop); });
    return found_all;
  }

  void erase(const Rows& addresses, Stop stop) override {
    const Work work{.deletes = sql::keys_at(addresses, table_.key.size())};
    session_.write([&] { carry_out(work, WriteMethod::standard, stop); });
  }

  // TRUNCATE cannot be part of a transaction: it commits at once, along with all before it. So it
  // serves only a session that is not atomic and holds no work, and only there may a long DELETE
  // commit in pieces.
  void truncate(Stop stop) override {
    const bool may_commit = !session_.is_atomic() && !session_.holds_work();
    const auto remove_all = [&](TaggedConnection& connection) {
      if (may_commit && may_truncate_ && table_.scope.empty()) {
        connection.run("TRUNCATE TABLE " + quote_table(table_.name));
        return;
      }
      // In pieces, so that no statement outlasts its time limit.
      const std::string piece =
          fmt::format("DELETE {} LIMIT {}", from_scope(table_), rows_emptied_at_once);
      session_.begin(connection);
      while (connection.run(piece) >= rows_emptied_at_once) {
        if (!may_commit) continue;
        connection.run("COMMIT");
        connection.run("BEGIN");
      }
    };
    session_.write([&] { session_.attempt(owner_, table_.names, remove_all, stop); });
  }

 private:
  std::uint64_t count_present(TaggedConnection& tagged, const Rows& rows, Stop stop) const {
    std::uint64_t count = 0;
    keyed_statements(
        table_, "SELECT COUNT(*) FROM " + quote_table(table_.name),
        encode_keys(table_, rows.project(table_.key)), {delete_rows_, tagged.largest_statement()},
        [&](const std::string& query) {
          count += std::stoull(std::string(tagged.connection().query(query, stop)[0][0].value()));
        });
    return count;
  }

  void write_or_fall_back(const WriteBatch& batch, WriteMethod method, Stop stop) {
    // Where a failed attempt costs the whole transaction, what can be foreseen must not fail one.
    // Quoting may double the size of a value.
    const bool is_fragile = session_.is_atomic() && !session_.can_undo();
    const bool has_large_row =
        is_fragile && screen(table_, batch) > session_.largest_statement() / 3;
    if (!may_load_) return write_by(batch, WriteMethod::standard, stop);
    try {
      try {
        write_by(batch, has_large_row ? WriteMethod::bulk : method, stop, has_large_row);
      } catch (const RowTooLarge&) {
        write_by(batch, WriteMethod::bulk, stop, /*must_load=*/true);
      }
    } catch (const ServerError& error) {
      if (!has_tried_loading_ || error.problem().retry != Retry::after_fix) throw;
      write_by(batch, WriteMethod::standard, stop);
      stop_loading(error.problem());
    } catch (const Error& error) {
      if (!is_fragile || !has_tried_loading_ || error.problem().retry != Retry::after_fix) throw;
      stop_loading(error.problem());
      throw TransactionLost(error.problems());
    }
  }

  void stop_loading(const Problem& why) {
    may_load_ = false;
    session_.warn(fallback_warning(why.summary + ' ' + why.cause, why.fix));
  }

  static bool is_for_loading(const Rows& rows, WriteMethod method) {
    return rows.size() >= (method == WriteMethod::bulk ? 1 : least_loaded_rows) &&
           method != WriteMethod::standard;
  }

  // With `must_load`, some row may be too large for a statement.
  void write_by(const WriteBatch& batch, WriteMethod method, Stop stop, bool must_load = false) {
    has_tried_loading_ = false;
    // An open transaction rules out staging, so a load can replace a row only after a delete.
    const bool upserts =
        table_.strategy == Strategy::upsert && !(must_load && session_.holds_work());
    bool trusts_inserts = session_.can_undo() && table_.strategy != Strategy::replace_alone &&
                          table_.strategy != Strategy::append &&
                          is_for_loading(batch.inserts, method);
    if (trusts_inserts && cautious_for_ > 0) {
      --cautious_for_;
      trusts_inserts = false;
    }
    // Two writers can deadlock, and under Strategy::replace can both insert one key.
    for (int retries = 2;; --retries) {
      try {
        return carry_out(sort_out(batch, trusts_inserts, upserts), method, stop);
      } catch (const ServerError& error) {
        const bool clashed = error.problem().conflict;
        if (clashed && trusts_inserts) {
          cautious_for_ = cautious_batches;
          trusts_inserts = false;
          continue;
        }
        const bool may_be_a_race =
            error.is(error_number::deadlock) || (clashed && table_.strategy == Strategy::replace);
        if (!may_be_a_race || retries <= 0) throw;
      }
    }
  }

  Work sort_out(const WriteBatch& batch, bool trusts_inserts, bool upserts) const {
    if (table_.strategy == Strategy::append) {
      return {.inserts = batch.inserts.slice(0, batch.inserts.size()),
              .whole_deletes = batch.deletes.slice(0, batch.deletes.size())};
    }
    const std::size_t width = table_.fields.size();
    Work work{.inserts = Rows(width), .upserts = Rows(width), .replacements = Rows(width)};
    Rows keys(table_.key.size());
    for (const Row key : batch.deletes) keys.append(key);
    const auto put = [&](Row row, bool is_new) {
      if (is_new) return work.inserts.append(row);
      if (upserts) return work.upserts.append(row);
      keys.append(row, table_.key);
      work.replacements.append(row);
    };
    for (const Row row : batch.upserts) put(row, false);
    for (const Row row : batch.inserts) put(row, trusts_inserts);
    work.deletes = encode_keys(table_, keys);
    return work;
  }

  // Staging runs DDL and a transaction of its own, which would commit the session's earlier writes.
  bool goes_through_staging(const Rows& upserts, WriteMethod method) {
    if (!is_for_loading(upserts, method) || !staging_.is_wanted() || session_.holds_work())
      return false;
    if (!staging_needs_.empty() && method == WriteMethod::bulk) {
      session_.warn(fallback_warning("Rows that may exist need a staging table.",
                                     "As an administrator, run: " + sql::script(staging_needs_)));
    }
    return staging_needs_.empty();
  }

  void carry_out(const Work& work, WriteMethod method, Stop stop) {
    const bool stages = goes_through_staging(work.upserts, method);
    has_tried_loading_ |= stages;
    const bool needs_turn = stages || table_.strategy == Strategy::replace_alone;
    EntityTurns::State* const turn = needs_turn ? &session_.take_turn(owner_, stop) : nullptr;

    const auto apply = [&](TaggedConnection& connection) {
      if (stages) stage(connection, work.upserts, *turn, stop);
      session_.begin(connection);
      delete_equal_rows(connection, table_, work.whole_deletes, write_rows_, stop);
      const StatementLimit keys_limit{delete_rows_, connection.largest_statement()};
      Replacements replacements{.others = Rows(table_.fields.size())};
      if (!work.replacements.empty()) {
        replacements =
            read_unmapped_values(connection, table_, work.replacements, keys_limit, stop);
      }
      keyed_statements(table_, "DELETE FROM " + quote_table(table_.name), work.deletes, keys_limit,
                       [&](const std::string& statement) { connection.run(statement); });
      if (stages) {
        connection.put(merge_statement(table_, staging_.name()));
      } else {
        send(connection, work.upserts, Put::upsert);
      }
      put_back_statements(table_, replacements.unmapped, replacements.existing,
                          {write_rows_, connection.largest_statement()},
                          [&](const std::string& statement) { connection.put(statement); });
      Rows& inserts = replacements.others;
      for (const Row row : work.inserts) inserts.append(row);
      const bool loads = is_for_loading(inserts, method);
      has_tried_loading_ |= loads;
      loads ? load(connection, inserts, table_.name) : send(connection, inserts, Put::insert);
      if (!work.upserts.empty()) confirm_indexes(connection, stop);
    };
    session_.attempt(owner_, table_.names, apply, stop);
    if (!stages) return;
    session_.after_commit([this, turn](TaggedConnection& tagged) { clear_staging(tagged, *turn); });
  }

  void send(TaggedConnection& tagged, const Rows& rows, Put put) const {
    const StatementLimit limit{write_rows_, tagged.largest_statement()};
    if (!prepares_) {
      put_statements(table_, rows, put, limit, [&](const std::string& text) { tagged.put(text); });
      return;
    }
    prepared_puts(table_, rows, put, limit, [&](const std::string& text, const Rows& parameters) {
      tagged.put_prepared(text, parameters, spellings_);
    });
  }

  void load(TaggedConnection& tagged, const Rows& rows, const TableName& into) const {
    for (std::size_t first = 0; first < rows.size(); first += load_rows_) {
      const Rows part = rows.slice(first, std::min(load_rows_, rows.size() - first));
      tagged.load(load_statement(table_, into), load_file(table_, part), part.size());
    }
  }

  // Loads the staging table in a transaction of its own, because SingleStore may not write two
  // databases in one.
  void stage(TaggedConnection& tagged, const Rows& rows, EntityTurns::State& turn,
             Stop stop) const {
    if (std::exchange(turn.staging_definition, "") != staging_definition_) {
      const std::string& schema = staging_.name().schema;
      if (!has_database(tagged.connection(), schema, stop)) tagged.run(create_database(schema));
      tagged.run(staging_.drop_statement());
      tagged.run(staging_definition_);
    }
    tagged.run("BEGIN");
    load(tagged, rows, staging_.name());
    tagged.run("COMMIT");
  }

  // The write has committed, so a refusal must not fail it. The next staged write makes the table
  // again, and falls back to statements if that is refused too.
  void clear_staging(TaggedConnection& connection, EntityTurns::State& turn) const {
    try {
      connection.run((traits_.truncates ? "TRUNCATE TABLE " : "DELETE FROM ") +
                     quote_table(staging_.name()));
      turn.staging_definition = staging_definition_;
    } catch (const ServerError& error) {
      if (error.problem().retry != Retry::after_fix) throw;
    }
  }

  // If a unique index was added since this writer was opened, an upsert may have changed the wrong
  // row. The open transaction keeps any further index from being added after this check.
  void confirm_indexes(TaggedConnection& tagged, Stop stop) {
    if (!traits_.gains_unique_keys) return;
    if (std::exchange(confirmed_in_, session_.lock_epoch()) == session_.lock_epoch()) return;
    if (read_indexes(tagged.connection(), table_.name, stop) == table_.indexes) return;
    throw Error({.code = "mysql.table_changed",
                 .summary = fmt::format("The indexes of {} have changed.", to_string(table_.name)),
                 .fix = "Rowtide reads them again.",
                 .retry = Retry::with_backoff});
  }

  WriteSession& session_;
  std::string owner_;
  const Traits& traits_;
  Destination table_;
  std::vector<Spelling> spellings_;
  Staging staging_;
  std::string staging_definition_;
  std::vector<std::string> staging_needs_;
  std::size_t write_rows_;
  std::size_t delete_rows_;
  std::size_t load_rows_;
  bool prepares_;
  bool may_truncate_ = false;
  bool may_load_ = true;
  bool has_tried_loading_ = false;  // In the latest write_by().
  int cautious_for_ = 0;
  std::uint64_t confirmed_in_ = 0;  // The session's lock_epoch() when the indexes were last read.
};

}  // namespace

std::unique_ptr<TableWriter> WriteSession::open_writer(const TableMapping& mapping, Stop stop) {
  return std::make_unique<BatchWriter>(*this, cluster_, mapping, *cluster_.lease(stop), stop);
}

}  // namespace rowtide::mysql
