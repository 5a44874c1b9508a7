#include "connectors/postgres/source/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "connector/sql/text.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/pgoutput.h"
#include "connectors/postgres/source/read_pacer.h"
#include "connectors/postgres/source/slot.h"

namespace rowtide::postgres {
namespace {

using namespace std::chrono_literals;

// Routes by what the catalog says now. Where that differs from the time of the change, the table's
// lineage has changed too, and it is copied again.
class CatalogRouter final : public Router {
 public:
  CatalogRouter(ConnectionPool& catalog, std::vector<TableName> tables)
      : catalog_(catalog), tables_(std::move(tables)) {}

  std::vector<std::size_t> tables_of(std::uint32_t relation, const TableName& logged_name,
                                     Stop stop) override {
    // The logged name counts too, unless another table has taken it: the changes of a table that
    // was swapped out must not reach the copy of its successor.
    const Result owners = catalog_.lease(stop)->query(
        R"(SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           WHERE c.oid = ANY(ARRAY(SELECT pg_partition_ancestors($1::text::oid)::oid)
                             || $1::text::oid)
           UNION
           SELECT $2::text, $3::text WHERE NOT EXISTS (
             SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE n.nspname = $2::text AND c.relname = $3::text))",
        {std::to_string(relation), logged_name.schema, logged_name.name}, stop);
    std::vector<std::size_t> found;
    for (const Record row : owners) {
      const auto listed = std::ranges::find(tables_, row.name(0));
      if (listed == tables_.end()) continue;
      found.push_back(static_cast<std::size_t>(listed - tables_.begin()));
    }
    return found;
  }

  bool make_up(std::size_t table, std::span<const std::uint32_t> relations, Stop stop) override {
    const auto relation = read_relation(*catalog_.lease(stop), tables_[table], stop);
    if (!relation || !relation->partitioned) return true;
    return std::ranges::all_of(relation->leaves, [&](const Leaf& leaf) {
      return std::ranges::count(relations, leaf.oid) > 0;
    });
  }

 private:
  ConnectionPool& catalog_;
  std::vector<TableName> tables_;
};

// The slot was invalidated, or the log holds changes from a time with no publication. Neither
// heals.
[[noreturn]] void rethrow_stream_error(const ServerError& error) {
  if (error.is(sqlstate::not_in_prerequisite_state) || error.is(sqlstate::undefined_object)) {
    throw_gap(error.problem().cause);
  }
  throw error;
}

// Under `on_stale_offset: stop`, a gap is for a person to decide on.
auto minding_gaps(bool stops, const auto& work) {
  try {
    return work();
  } catch (const Gap& gap) {
    if (!stops) throw;
    throw Error({.code = "postgres.stale_offset",
                 .summary = gap.problem().summary,
                 .cause = gap.problem().cause,
                 .fix = "To copy the tables again, set `on_stale_offset: resync` on the source, or "
                        "snapshot.mode=when_needed in a connector file."});
  }
}

bool stops_at_gap(const Endpoint& endpoint) {
  return endpoint.settings.text("on_stale_offset") == "stop";
}

class ReplicationStream final : public ChangeStream {
 public:
  ReplicationStream(const Endpoint& endpoint, const SourceNames& names, ConnectionPool& catalog,
                    std::vector<TableName> tables, const LogPosition& from, StreamUse use,
                    Stop stop)
      : connection_(endpoint, Connection::Mode::replication, stop),
        pacer_(connection_.socket()),
        stops_at_gap_(stops_at_gap(endpoint)),
        router_(catalog, std::move(tables)),
        decoder_(router_, names.marker_prefix),
        position_(resume_at(connection_, names.slot, from, stop)) {
    if (use.flags_marked_writes) decoder_.flag_marked_writes();
    if (endpoint.settings.flag("failover")) enable_failover(connection_, names.slot, stop);
    connection_.run("SET wal_sender_timeout = '60s'", stop);
    const std::string start = fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} "
        "(proto_version '1', publication_names {}, messages 'true')",
        quote(names.slot), lsn_text(from.lsn), sql::enclose(quote(names.publication), '\''));
    try {
      run_once_slot_is_free(connection_, names.slot, start, stop);
    } catch (const ServerError& error) {
      rethrow_stream_error(error);
    }
    require_not_ahead(*catalog.lease(stop), names.slot, from.lsn, stop);
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    throw_if_stopped(stop);
    try {
      const std::size_t first = await_first(sink, Clock::now() + wait, stop);
      const bool more = first > 0 && read_on(sink, first, stop);
      keep_alive(stop);
      return more;
    } catch (const ServerError& error) {
      return minding_gaps(stops_at_gap_, [&]() -> bool { rethrow_stream_error(error); });
    }
  }

  Position position() const override { return encode(position_); }

  void confirm(const Position& position, Stop stop) override {
    confirmed_ = std::max(confirmed_, decode(position).lsn);
    send_status(/*ask_reply=*/false, stop);
  }

 private:
  static constexpr std::size_t read_bytes = std::size_t{256} * 1024;
  static constexpr auto ping_interval = 5s;

  // Returns the size of what it delivered. Nothing is taken from the socket while messages wait in
  // libpq's buffer, which would otherwise grow behind a slow sink.
  std::size_t await_first(ChangeSink& sink, Clock::time_point deadline, Stop stop) {
    std::size_t bytes = deliver_received(sink, read_bytes, stop);
    while (bytes == 0) {
      connection_.receive(std::min(deadline, pinged_ + ping_interval), stop);
      bytes = deliver_received(sink, read_bytes, stop);
      keep_alive(stop);
      if (Clock::now() >= deadline) break;
    }
    return bytes;
  }

  // Returns whether more may be coming.
  bool read_on(ChangeSink& sink, std::size_t total, Stop stop) {
    const Clock::time_point enough = Clock::now() + 20ms;
    int empty_reads = 0;
    while (total < read_bytes && Clock::now() < enough) {
      connection_.receive(/*deadline=*/{}, stop);
      const std::size_t bytes = deliver_received(sink, read_bytes, stop);
      total += bytes;
      empty_reads = bytes == 0 ? empty_reads + 1 : 0;
      if (empty_reads == 3) return false;
      pacer_.after_read(bytes);
    }
    return true;
  }

  std::size_t deliver_received(ChangeSink& sink, std::size_t enough, Stop stop) {
    std::size_t bytes = 0;
    while (bytes < enough) {
      const CopyMessage message = connection_.next_message(stop);
      if (!message) break;
      unanswered_since_.reset();
      pacer_.count_message();
      deliver({message.bytes.data(), message.bytes.size()}, sink, stop);
      bytes += message.bytes.size();
    }
    return bytes;
  }

  void deliver(std::string_view frame, ChangeSink& sink, Stop stop) {
    MessageReader reader(frame);
    const char kind = reader.byte();
    if (kind == 'w') {
      const std::string_view lsn = reader.bytes(sizeof(Lsn));
      reader.bytes(sizeof(Lsn) + sizeof(std::int64_t));
      decoder_.decode(reader.rest(), lsn, sink, stop);
      position_.lsn = std::max(position_.lsn, decoder_.committed());
    } else if (kind == 'k') {
      const Lsn sent = reader.integer<Lsn>();
      if (!decoder_.in_transaction()) position_.lsn = std::max(position_.lsn, sent);
      reader.integer<std::int64_t>();
      if (reader.byte() != 0) send_status(/*ask_reply=*/false, stop);
    } else {
      throw_malformed("The replication stream holds a frame of an unknown kind.");
    }
  }

  void keep_alive(Stop stop) {
    if (unanswered_since_) connection_.require_heard_since(*unanswered_since_);
    if (Clock::now() < pinged_ + ping_interval) return;
    pinged_ = Clock::now();
    unanswered_since_ = unanswered_since_.value_or(pinged_);
    send_status(/*ask_reply=*/true, stop);
  }

  // Of written, flushed and applied, only flushed moves the slot.
  void send_status(bool ask_reply, Stop stop) {
    const auto now = std::chrono::floor<std::chrono::microseconds>(
        std::chrono::system_clock::now() - postgres_epoch);
    std::string status = "r";
    for (const Lsn lsn : {position_.lsn, confirmed_, confirmed_}) append_integer(status, lsn);
    append_integer(status, now.count());
    status.push_back(static_cast<char>(ask_reply));
    connection_.send_message(status, stop);
  }

  Connection connection_;
  ReadPacer pacer_;
  bool stops_at_gap_;
  CatalogRouter router_;
  PgoutputDecoder decoder_;
  LogPosition position_;
  Lsn confirmed_ = 0;
  Clock::time_point pinged_ = Clock::now();
  std::optional<Clock::time_point> unanswered_since_;
};

}  // namespace

std::unique_ptr<ChangeStream> start_stream(const Endpoint& endpoint, const SourceNames& names,
                                           ConnectionPool& catalog, std::vector<TableName> tables,
                                           const Position& from, StreamUse use, Stop stop) {
  return minding_gaps(stops_at_gap(endpoint), [&] {
    return std::make_unique<ReplicationStream>(endpoint, names, catalog, std::move(tables),
                                               decode(from), use, stop);
  });
}

}  // namespace rowtide::postgres
