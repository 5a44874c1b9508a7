#include "connectors/cassandra/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clients/cql/wire.h"
#include "connectors/cassandra/layout.h"
#include "connectors/cassandra/plan.h"
#include "connectors/cassandra/reader.h"
#include "connectors/cassandra/statements.h"

namespace rowtide::cassandra {
namespace {

bool is_batch_too_large(const cql::Failure& failure) {
  return failure.fault() == cql::Fault::invalid &&
         std::string_view(failure.what()).contains("Batch too large");
}

class CassandraWriter final : public TableWriter {
 public:
  // Prepares its statements, and throws cql::Failure if it cannot. Adds to `warnings` as it writes.
  CassandraWriter(Database& database, const TableMapping& mapping, std::vector<Problem>& warnings,
                  Stop stop)
      : database_(database),
        warnings_(warnings),
        layout_(read_layout(database, mapping, stop)),
        rules_(batch_rules(mapping.settings)),
        largest_row_(
            static_cast<std::size_t>(database.endpoint().settings.integer("max_row_size"))),
        has_unset_(database.cluster().version(stop) >= cql::Version::v4) {
    const auto connection = database.cluster().connection(stop);
    insert_ = connection->prepare(insert_statement(layout_.table(), layout_.names()), stop);
    delete_ = connection->prepare(delete_statement(layout_.table(), layout_.key().columns()), stop);
  }

  void write(const WriteBatch& batch, WriteMethod /*method*/, Stop stop) override {
    Rows puts(1);
    puts.reserve(batch.inserts.size() + batch.upserts.size());
    // Writing NULL leaves a tombstone, which a first copy can do without: there is no older value
    // to hide.
    bind(puts, batch.inserts,
         batch.is_first_copy && has_unset_ ? TableLayout::Nulls::leave_unset
                                           : TableLayout::Nulls::write);
    bind(puts, batch.upserts, TableLayout::Nulls::write);

    // Deletes go first, and so get an earlier timestamp than the puts. Keys that differ in the
    // batch can be equal in Cassandra, as 1.0 and 1.00 are, and with equal timestamps the delete
    // would win.
    erase(layout_.addresses_of(batch.deletes), stop);
    send(insert_, puts, stop);
  }

  void erase(const Rows& addresses, Stop stop) override {
    Rows storable(1);
    for (const Row address : addresses) {
      if (TableLayout::is_storable(address[0].value())) storable.append(address);
    }
    send(delete_, storable, stop);
  }

  void truncate(Stop stop) override {
    if (!layout_.is_shared()) {
      database_.on(layout_.table(), [&] { database_.truncate(layout_.table(), stop); });
      return;
    }
    const auto erase_all = [&](const Rows& addresses) { erase(addresses, stop); };
    make_reader(database_, layout_)
        ->scan(Reader::Detail::addresses, {.rows = 10'000, .bytes = std::size_t{1} << 20},
               erase_all, stop);
  }

 private:
  void bind(Rows& bindings, const Rows& rows, TableLayout::Nulls nulls) {
    for (const Row row : rows) {
      layout_.bind_row(scratch_, row, nulls);
      if (scratch_.size() > largest_row_) {
        throw Error({.code = "cassandra.row_too_large",
                     .summary = "It is too large.",
                     .cause = fmt::format("It has {} bytes, and `max_row_size` is {}.",
                                          scratch_.size(), largest_row_),
                     .fix = "Skip its largest column, or raise `max_row_size` along with the "
                            "server's `max_mutation_size` and `native_transport_max_frame_size`.",
                     .retry = Retry::without_row});
      }
      bindings.push_copy(Cell(scratch_));
    }
  }

  void send(const cql::Statement& statement, const Rows& bindings, Stop stop) {
    if (bindings.empty()) return;
    database_.on(layout_.table(), [&] {
      const auto ring = database_.cluster().ring(layout_.table().schema, stop);
      std::vector<Mutation> mutations;
      mutations.reserve(bindings.size());
      for (const Row binding : bindings) {
        const cql::Token token = layout_.token_of(binding[0].value());
        mutations.push_back({ring->group_of(token), token, binding[0].value()});
      }
      send(statement, Batches(std::move(mutations), rules_).calls(), stop);
    });
  }

  void send(const cql::Statement& statement, std::span<const cql::Call> calls, Stop stop) {
    cql::Job job = database_.writing(statement, layout_.table(), stop);
    job.parameters.logged = rules_.logged;
    std::vector<cql::Call> halves;
    const auto settle = [&](const cql::Call& call, const cql::Response& response) {
      if (!response.warnings.empty()) warn_of_server(response.warnings.front());
      if (!response.failure) return;
      if (call.bindings.size() == 1 || !is_batch_too_large(*response.failure)) {
        throw_for_refusal(*response.failure, stop);
      }
      shrink_batches_below(call);
      const std::size_t half = call.bindings.size() / 2;
      for (const auto part : {call.bindings.first(half), call.bindings.subspan(half)}) {
        halves.push_back({part, call.token});
      }
    };
    cql::dispatch(database_.cluster(), job, calls, settle, stop);
    if (!halves.empty()) send(statement, halves, stop);
  }

  // The server reports both a bad row and a forbidden write as invalid. A write of no rows tells
  // them apart: if that fails too, the row is not at fault.
  [[noreturn]] void throw_for_refusal(const cql::Failure& failure, Stop stop) {
    if (failure.fault() != cql::Fault::invalid) throw cql::Failure(failure);
    const cql::Parameters as_written{.consistency = database_.consistency()};
    database_.cluster().connection(stop)->run(modify_probe(layout_.table(), layout_.key()),
                                              as_written, stop);
    throw Error({.code = "cassandra.row_rejected",
                 .summary = "Cassandra rejects it.",
                 .cause = failure.what(),
                 .fix = "Change the row, or the limit that it breaks on the server.",
                 .retry = Retry::without_row});
  }

  void shrink_batches_below(const cql::Call& refused) {
    std::size_t bytes = 0;
    for (const cql::Binding binding : refused.bindings) bytes += measured_size(binding);
    rules_.bytes = std::min(rules_.bytes, bytes / 2);
    warn(
        {.code = "cassandra.batch_too_large",
         .summary = "Cassandra found a batch too large, so batches are being split.",
         .fix = "Nothing is lost. Set `batch.size` below the server's batch_size_fail_threshold."});
  }

  // The entity keeps each distinct warning, so the server's text, with its sizes and keys, is left
  // out.
  void warn_of_server(std::string_view text) {
    const bool is_about_batch = text.starts_with("Batch") || text.starts_with("Unlogged batch");
    warn({.code = "cassandra.server_warning",
          .summary = is_about_batch ? "Cassandra warns of large batches."
                                    : "Cassandra warns about some writes.",
          .fix = is_about_batch ? "Lower `batch.size` or `batch.partitions`."
                                : "Look in the nodes' logs."});
  }

  void warn(Problem warning) {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
  }

  Database& database_;
  std::vector<Problem>& warnings_;
  const TableLayout layout_;
  BatchRules rules_;
  const std::size_t largest_row_;
  const bool has_unset_;
  cql::Statement insert_;
  cql::Statement delete_;
  std::string scratch_;
};

// Each write has been acknowledged when it returns, so a commit only hands over the warnings.
class CassandraSession final : public TableSession {
 public:
  explicit CassandraSession(Database& database) : database_(database) {}

  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override {
    return database_.on(mapping.table, [&] {
      return std::make_unique<CassandraWriter>(database_, mapping, warnings_, stop);
    });
  }

  std::vector<Problem> commit(Stop /*stop*/) override { return std::exchange(warnings_, {}); }

 private:
  Database& database_;
  std::vector<Problem> warnings_;
};

// How many mutations from the front of `sorted` fit in one batch. Always at least one.
std::size_t batch_length(std::span<const Mutation> sorted, const BatchRules& rules) {
  std::size_t bytes = measured_size(sorted.front().binding);
  std::size_t partitions = 1;
  std::size_t length = 1;
  for (; length < std::min(sorted.size(), rules.rows); ++length) {
    const Mutation& next = sorted[length];
    bytes += measured_size(next.binding);
    if (next.token != sorted[length - 1].token) ++partitions;
    if (next.replicas != sorted.front().replicas) break;
    if (bytes > rules.bytes || partitions > rules.partitions) break;
  }
  return length;
}

}  // namespace

std::unique_ptr<TableSession> make_session(Database& database) {
  return std::make_unique<CassandraSession>(database);
}

BatchRules batch_rules(const Settings& table_settings) {
  const auto limit = [&](std::string_view name) {
    return static_cast<std::size_t>(table_settings.integer(name));
  };
  const bool logged = table_settings.text("batch.type") == "logged";
  return {.logged = logged,
          .bytes = limit("batch.size"),
          .rows = limit("batch.rows"),
          .partitions = logged ? limit("batch.rows") : limit("batch.partitions")};
}

std::size_t measured_size(cql::Binding binding) {
  constexpr std::size_t per_row = 64;
  constexpr std::size_t per_value = 16;  // Besides the length that a binding gives it.
  return per_row + binding.size() + per_value * cql::Cursor(binding).number<std::uint16_t>();
}

Batches::Batches(std::vector<Mutation> mutations, const BatchRules& rules) {
  std::ranges::sort(mutations, {},
                    [](const Mutation& one) { return std::pair(one.replicas, one.token); });
  bindings_.reserve(mutations.size());
  for (const Mutation& mutation : mutations) bindings_.push_back(mutation.binding);

  std::vector<std::vector<cql::Call>> turns;
  for (std::size_t first = 0, turn = 0; first < mutations.size(); ++turn) {
    if (first > 0 && mutations[first].replicas != mutations[first - 1].replicas) turn = 0;
    if (turn == turns.size()) turns.emplace_back();
    const std::size_t length = batch_length(std::span(mutations).subspan(first), rules);
    turns[turn].push_back({std::span(bindings_).subspan(first, length), mutations[first].token});
    first += length;
  }
  for (const std::vector<cql::Call>& turn : turns)
    calls_.insert(calls_.end(), turn.begin(), turn.end());
}

}  // namespace rowtide::cassandra
