#include "clients/mysql/target/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/session.h"
#include "clients/mysql/target/staging.h"
#include "clients/mysql/target/statements.h"
#include "clients/mysql/target/unmapped_values.h"
#include "sdk/sql/address.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// Below this, a load saves less than its extra statements cost.
constexpr std::size_t least_loaded_rows = 1000;
// After a batch's inserts have met existing rows, this many batches assume that theirs will too.
constexpr int wary_batches = 8;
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

// A batch, sorted by what must be done with each row. It borrows from the batch.
struct Work {
  Rows deletes;  // Encoded keys.
  Rows inserts;  // An existing key is an error.
  Rows upserts;
  Rows replacements;  // Their keys are among `deletes`.
};

class BatchWriter final : public Writer {
 public:
  BatchWriter(Cluster& cluster, Pool<Turn>& turns, const TableMapping& mapping,
              Connection& connection, Stop stop)
      : cluster_(cluster),
        turns_(turns),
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
    if (!may_load_) return write_by(batch, WriteMethod::standard, stop);
    try {
      try {
        write_by(batch, method, stop);
      } catch (const RowTooLarge&) {
        write_by(batch, WriteMethod::bulk, stop);
      }
    } catch (const ServerError& error) {
      if (!has_tried_loading_ || error.problem().retry != Retry::after_fix) throw;
      write_by(batch, WriteMethod::standard, stop);
      may_load_ = false;
      const Problem& why = error.problem();
      warnings_.push_back(fallback_warning(why.summary + ' ' + why.cause, why.fix));
    }
  }

  void erase(const Rows& addresses, Stop stop) override {
    const Work work{.deletes = sql::keys_at(addresses, table_.key.size())};
    carry_out(work, WriteMethod::standard, stop);
  }

  void empty(Stop stop) override {
    const auto remove_all = [&](WriteSession& session) {
      if (may_truncate_ && table_.scope.empty()) {
        session.run("TRUNCATE TABLE " + quote_table(table_.name));
        return;
      }
      // In pieces, so that no statement outlasts its time limit.
      const std::string piece =
          fmt::format("DELETE {} LIMIT {}", from_scope(table_), rows_emptied_at_once);
      for (std::uint64_t deleted = rows_emptied_at_once; deleted >= rows_emptied_at_once;) {
        session.transact([&] { deleted = session.run(piece); });
      }
    };
    WriteSession::with(cluster_, owner_, table_.names, remove_all, stop);
  }

  std::vector<Problem> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  static bool is_for_loading(const Rows& rows, WriteMethod method) {
    return rows.size() >= (method == WriteMethod::bulk ? 1 : least_loaded_rows) &&
           method != WriteMethod::standard;
  }

  void write_by(const WriteBatch& batch, WriteMethod method, Stop stop) {
    has_tried_loading_ = false;
    bool trusts_inserts =
        table_.strategy != Strategy::replace_alone && is_for_loading(batch.inserts, method);
    if (trusts_inserts && wariness_ > 0) {
      --wariness_;
      trusts_inserts = false;
    }
    // Two writers can deadlock, and under Strategy::replace can both insert one key.
    for (int retries = 2;; --retries) {
      try {
        return carry_out(sort_out(batch, trusts_inserts), method, stop);
      } catch (const ServerError& error) {
        const bool clashed = error.problem().conflict;
        if (clashed && trusts_inserts) {
          wariness_ = wary_batches;
          trusts_inserts = false;
          continue;
        }
        const bool may_be_a_race =
            error.is(error_number::deadlock) || (clashed && table_.strategy == Strategy::replace);
        if (!may_be_a_race || retries <= 0) throw;
      }
    }
  }

  Work sort_out(const WriteBatch& batch, bool trusts_inserts) const {
    const std::size_t width = table_.fields.size();
    Work work{.inserts = Rows(width), .upserts = Rows(width), .replacements = Rows(width)};
    Rows keys(table_.key.size());
    for (const Row key : batch.deletes) keys.append(key);
    const auto put = [&](Row row, bool is_new) {
      if (is_new) return work.inserts.append(row);
      if (table_.strategy == Strategy::upsert) return work.upserts.append(row);
      keys.append(row, table_.key);
      work.replacements.append(row);
    };
    for (const Row row : batch.upserts) put(row, false);
    for (const Row row : batch.inserts) put(row, trusts_inserts);
    work.deletes = encode_keys(table_, keys);
    return work;
  }

  bool goes_through_staging(const Rows& upserts, WriteMethod method) {
    if (!is_for_loading(upserts, method) || !staging_.is_wanted()) return false;
    if (!staging_needs_.empty() && method == WriteMethod::bulk) {
      warnings_.assign(
          1, fallback_warning("Rows that may exist need a staging table.",
                              "As an administrator, run: " + sql::script(staging_needs_)));
    }
    return staging_needs_.empty();
  }

  void carry_out(const Work& work, WriteMethod method, Stop stop) {
    const bool stages = goes_through_staging(work.upserts, method);
    has_tried_loading_ |= stages;
    const bool needs_turn = stages || table_.strategy == Strategy::replace_alone;
    const auto turn = needs_turn ? turns_.lease(stop) : Pool<Turn>::Lease();

    const auto apply = [&](WriteSession& session) {
      if (stages) stage(session, work.upserts, *turn, stop);
      session.transact([&] {
        const StatementLimit keys_limit{delete_rows_, session.largest_statement()};
        Replacements replacements{.others = Rows(table_.fields.size())};
        if (!work.replacements.empty()) {
          replacements = read_unmapped_values(session, table_, work.replacements, keys_limit, stop);
        }
        keyed_statements(table_, "DELETE FROM " + quote_table(table_.name), work.deletes,
                         keys_limit, [&](const std::string& statement) { session.run(statement); });
        stages ? session.put(merge_statement(table_, staging_.name()))
               : send(session, work.upserts, Put::upsert);
        put_back_statements(table_, replacements.unmapped, replacements.existing,
                            {write_rows_, session.largest_statement()},
                            [&](const std::string& statement) { session.put(statement); });
        Rows& inserts = replacements.others;
        for (const Row row : work.inserts) inserts.append(row);
        const bool loads = is_for_loading(inserts, method);
        has_tried_loading_ |= loads;
        loads ? load(session, inserts, table_.name) : send(session, inserts, Put::insert);
        if (!work.upserts.empty()) confirm_indexes(session, stop);
      });
      if (stages) clear_staging(session, *turn);
    };
    WriteSession::with(cluster_, owner_, table_.names, apply, stop);
  }

  void send(WriteSession& session, const Rows& rows, Put put) const {
    const StatementLimit limit{write_rows_, session.largest_statement()};
    if (!prepares_) {
      put_statements(table_, rows, put, limit, [&](const std::string& text) { session.put(text); });
      return;
    }
    prepared_puts(table_, rows, put, limit, [&](const std::string& text, const Rows& parameters) {
      session.put_prepared(text, parameters, spellings_);
    });
  }

  void load(WriteSession& session, const Rows& rows, const TableName& into) const {
    for (std::size_t first = 0; first < rows.size(); first += load_rows_) {
      const Rows part = rows.slice(first, std::min(load_rows_, rows.size() - first));
      session.load(load_statement(table_, into), load_file(table_, part), part.size());
    }
  }

  // In a transaction of its own, because SingleStore may not write two databases in one.
  void stage(WriteSession& session, const Rows& rows, Turn& turn, Stop stop) const {
    if (std::exchange(turn.staging_definition, "") != staging_definition_) {
      const std::string& schema = staging_.name().schema;
      if (!has_database(session.connection(), schema, stop)) session.run(create_database(schema));
      session.run(staging_.drop_statement());
      session.run(staging_definition_);
    }
    session.transact([&] { load(session, rows, staging_.name()); });
  }

  void clear_staging(WriteSession& session, Turn& turn) const {
    session.run((traits_.truncates ? "TRUNCATE TABLE " : "DELETE FROM ") +
                quote_table(staging_.name()));
    turn.staging_definition = staging_definition_;
  }

  // Through a unique index that came since this writer was opened, an upsert may have changed the
  // wrong row. The open transaction keeps any further one out.
  void confirm_indexes(WriteSession& session, Stop stop) const {
    if (!traits_.gains_unique_keys) return;
    if (read_indexes(session.connection(), table_.name, stop) == table_.indexes) return;
    throw Error({.code = "mysql.table_changed",
                 .summary = fmt::format("The indexes of {} have changed.", to_string(table_.name)),
                 .fix = "Rowtide reads them again.",
                 .retry = Retry::with_backoff});
  }

  Cluster& cluster_;
  Pool<Turn>& turns_;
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
  int wariness_ = 0;
  std::vector<Problem> warnings_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Cluster& cluster, Pool<Turn>& turns,
                                    const TableMapping& mapping, Stop stop) {
  return std::make_unique<BatchWriter>(cluster, turns, mapping, *cluster.lease(stop), stop);
}

}  // namespace rowtide::mysql
