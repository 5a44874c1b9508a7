// Reads a replication slot, and reports back how much of its log may be discarded.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "clients/pg/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/context.h"
#include "connectors/postgres/source/pgoutput.h"
#include "connectors/postgres/source/read_pacer.h"
#include "connectors/postgres/source/slot.h"
#include "connectors/postgres/source/transactions.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

using namespace std::chrono_literals;

// Throws Gap for the errors that no retry can get past: the slot was invalidated, the log holds
// changes from a time with no publication, or a change is over the gigabyte that the server can
// send.
[[noreturn]] void rethrow_stream_error(const ServerError& error) {
  const std::string& cause = error.problem().cause;
  if (error.is(sqlstate::not_in_prerequisite_state) || error.is(sqlstate::undefined_object)) {
    throw_gap(cause);
  }
  if (error.is(sqlstate::program_limit_exceeded) ||
      cause.contains("invalid memory alloc request")) {
    throw_gap("A change is too large for the server to send: " + cause);
  }
  throw error;
}

// Runs `work`. Under `on_stale_offset: stop`, turns its Gap into StaleOffset, for a person to
// decide on.
auto with_gap_policy(const Endpoint& endpoint, const auto& work) {
  try {
    return work();
  } catch (const Gap& gap) {
    if (endpoint.settings.text("on_stale_offset") != "stop") throw;
    throw StaleOffset(
        {.code = "postgres.stale_offset",
         .summary = gap.problem().summary,
         .cause = gap.problem().cause,
         .fix = "To copy the tables again, set `on_stale_offset: resync` on the source, or "
                "snapshot.mode=when_needed in a connector file."});
  }
}

// Decides how much of the log may be reported to the server as flushed.
//
// A `*` in synchronous_standby_names matches every reader of the log, and the server would release
// waiting commits on Rowtide's report as if it were a standby's. So while the setting matches
// Rowtide, only a position that no commit can still be waiting for is confirmed.
class FlushConfirmer {
 public:
  // Borrows `catalog`.
  explicit FlushConfirmer(ConnectionPool& catalog) : catalog_(catalog) {}

  void note_durable(Lsn position) { durable_ = std::max(durable_, position); }
  // The position to confirm, if it has advanced. Cheap to call often, because it limits how often
  // it queries the server, unless `hurry` is set.
  std::optional<Lsn> take(bool hurry, Stop stop) {
    const Clock::time_point start = Clock::now();
    if (confirmed_ == durable_ || (start < asks_again_at_ && !hurry)) return std::nullopt;
    Lsn safe = confirmed_;
    try {
      safe = safe_position(*catalog_.lease(stop), stop);
    } catch (const Error& error) {
      // A late confirmation only makes the slot keep its log for longer, so a passing failure, such
      // as a lack of connections, does not stop the stream.
      if (error.problem().retry != Retry::with_backoff) throw;
    }
    // These queries take a twentieth of the stream's time at most.
    const Clock::time_point now = Clock::now();
    asks_again_at_ =
        now + (safe == durable_ ? std::min<Clock::duration>(20 * (now - start), 1s) : 250ms);
    if (safe == confirmed_) return std::nullopt;
    return confirmed_ = safe;
  }

 private:
  Lsn safe_position(Connection& connection, Stop stop) {
    const Result may_match = connection.query(
        R"(SELECT strpos(names, '*') > 0 OR strpos(lower(names), lower($1::text)) > 0
         FROM current_setting('synchronous_standby_names') names)",
        {connection.reported("application_name")}, stop);
    if (!may_match.front().flag(0)) return durable_;

    // A commit that waits for a standby is still open.
    std::vector<std::uint64_t> open;
    for (const OpenTransaction& transaction : open_transactions(connection, stop)) {
      open.push_back(transaction.id);
    }
    if (open.empty()) return durable_;
    if (std::ranges::find_first_of(open_, open) != open_.end()) return confirmed_;
    const Lsn safe = std::max(confirmed_, awaited_);
    awaited_ = durable_;
    open_ = std::move(open);
    return safe;
  }

  ConnectionPool& catalog_;
  Lsn durable_ = 0;
  Lsn confirmed_ = 0;
  // `awaited_` becomes safe once the transactions that were open when it was noted have all ended.
  Lsn awaited_ = 0;
  std::vector<std::uint64_t> open_;
  Clock::time_point asks_again_at_;
};

// Empty if the stream is in UTF-8 already.
PgoutputDecoder::Transcode transcode_for(const Connection& connection, Transcoder& transcoder) {
  if (!needs_transcoding(connection)) return {};
  return std::bind_front(&Transcoder::to_utf8, &transcoder, connection.reported("server_encoding"));
}

// Speaks the streaming replication protocol: frames in, keep-alives and confirmations out.
class ReplicationStream final : public ChangeStream {
 public:
  ReplicationStream(SourceContext& source, std::span<const TableName> tables,
                    const LogPosition& from, Stop stop)
      : endpoint_(source.endpoint),
        inserts_switch_(source.inserts_switch),
        connection_(source.endpoint, Connection::Mode::replication, stop),
        pacer_(connection_.socket()),
        router_(source.catalog, source.known_parts, tables),
        decoder_(router_, source.names.watermark_prefix, source.flags_marked_writes,
                 transcode_for(connection_, source.transcoder)),
        confirmer_(source.catalog) {
    admit_replication(connection_, source.address, source.catalog, stop);
    position_ = resume_at(connection_, source.names.slot, from, stop);
    const SourceNames names = with_own_publication(*source.catalog.lease(stop), source.names, stop);
    if (source.endpoint.settings.flag("failover")) enable_failover(connection_, names.slot, stop);
    connection_.run("SET wal_sender_timeout = '60s'", stop);
    inserts_switch_.note_stream(from);
    std::string publications = quote(names.publication);
    if (from.reads_inserts) publications += ',' + quote(for_inserts(names).publication);
    if (needs_transcoding(connection_)) publications = switch_to_raw_bytes(publications, stop);
    const std::string start = fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} "
        "(proto_version '1', publication_names {}, messages 'true')",
        quote(names.slot), lsn_text(from.lsn), sql::enclose(publications, '\''));
    try {
      run_once_slot_is_free(connection_, names.slot, start, stop);
    } catch (const ServerError& error) {
      rethrow_stream_error(error);
    }
    require_not_ahead(*source.catalog.lease(stop), names.slot, from.lsn, stop);
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    throw_if_stopped(stop);
    inserts_switch_.poll(stop);
    if (ends_here()) return false;
    try {
      const std::size_t first = await_first(sink, Clock::now() + wait, stop);
      const bool more = first > 0 && read_on(sink, first, stop);
      keep_alive(stop);
      send_confirmation(stop);
      return more;
    } catch (const ServerError& error) {
      return with_gap_policy(endpoint_, [&]() -> bool { rethrow_stream_error(error); });
    }
  }

  Position position() const override { return encode(position_); }

  bool has_ended() const override { return has_ended_; }

  void confirm(const Position& position, Stop stop) override {
    confirmer_.note_durable(decode(position).lsn);
    // After a watermark the run may be about to end, so the confirmation must not be put off.
    const std::uint64_t earlier = std::exchange(watermarks_, decoder_.watermarks());
    send_confirmation(stop, /*hurry=*/earlier != watermarks_);
  }

 private:
  static constexpr std::size_t read_bytes = std::size_t{256} * 1024;
  static constexpr auto ping_interval = 5s;

  // Has the server stop converting text to UTF-8, and returns `name` in the server's encoding.
  std::string switch_to_raw_bytes(const std::string& name, Stop stop) {
    return connection_
        .run(fmt::format("SELECT {}, set_config('client_encoding', getdatabaseencoding(), false)",
                         literal(name)),
             stop)
        .front()
        .text(0);
  }

  // Ends the stream if the next one must name the publication of inserts.
  bool ends_here() {
    if (!decoder_.in_transaction() && inserts_switch_.is_due(position_))
      has_ended_ = position_.reads_inserts = true;
    return has_ended_;
  }

  bool should_return(const ChangeSink& sink) {
    return !decoder_.in_transaction() && (ends_here() || sink.has_enough());
  }

  // Waits for the first messages, and returns the bytes that it delivered. It does not read the
  // socket while messages wait in libpq's buffer, which would otherwise grow behind a slow sink.
  std::size_t await_first(ChangeSink& sink, Clock::time_point deadline, Stop stop) {
    std::size_t bytes = deliver_received(sink, stop);
    while (bytes == 0) {
      connection_.receive(std::min(deadline, pinged_ + ping_interval), stop);
      bytes = deliver_received(sink, stop);
      keep_alive(stop);
      if (Clock::now() >= deadline) break;
    }
    return bytes;
  }

  // Delivers what follows the first `total` bytes. Returns whether more may be coming.
  bool read_on(ChangeSink& sink, std::size_t total, Stop stop) {
    const Clock::time_point enough = Clock::now() + 20ms;
    int empty_reads = 0;
    while (total < read_bytes && Clock::now() < enough && !should_return(sink)) {
      connection_.receive(/*deadline=*/{}, stop);
      const std::size_t bytes = deliver_received(sink, stop);
      total += bytes;
      empty_reads = bytes == 0 ? empty_reads + 1 : 0;
      if (empty_reads == 3) return false;
      pacer_.after_read(bytes);
    }
    return true;
  }

  std::size_t deliver_received(ChangeSink& sink, Stop stop) {
    std::size_t bytes = 0;
    while (bytes < read_bytes) {
      const CopyMessage message = connection_.next_message(stop);
      if (!message) break;
      unanswered_since_.reset();
      pacer_.count_message();
      deliver({message.bytes.data(), message.bytes.size()}, sink, stop);
      bytes += message.bytes.size();
      if (should_return(sink)) break;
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

  static std::string status(Lsn written, Lsn flushed, bool ask_reply) {
    const auto now = std::chrono::floor<std::chrono::microseconds>(
        std::chrono::system_clock::now() - postgres_epoch);
    std::string message = "r";
    for (const Lsn lsn : {written, flushed, flushed}) append_integer(message, lsn);
    append_integer(message, now.count());
    message.push_back(static_cast<char>(ask_reply));
    return message;
  }

  // Reports nothing as flushed, because the server never chooses such a reader as a synchronous
  // standby.
  void send_status(bool ask_reply, Stop stop) {
    connection_.send_message(status(position_.lsn, /*flushed=*/0, ask_reply), stop);
  }

  // Only a flushed position moves the slot. So one is reported, and withdrawn in the same packet.
  void send_confirmation(Stop stop, bool hurry = false) {
    const std::optional<Lsn> safe = confirmer_.take(hurry, stop);
    if (!safe) return;
    connection_.queue_message(status(*safe, *safe, /*ask_reply=*/false));
    send_status(/*ask_reply=*/false, stop);
  }

  const Endpoint& endpoint_;
  InsertsSwitch& inserts_switch_;
  Connection connection_;
  ReadPacer pacer_;
  CatalogRouter router_;
  PgoutputDecoder decoder_;
  FlushConfirmer confirmer_;
  LogPosition position_;
  bool has_ended_ = false;
  std::uint64_t watermarks_ = 0;  // How many the decoder had delivered at the last confirm().
  Clock::time_point pinged_ = Clock::now();
  std::optional<Clock::time_point> unanswered_since_;
};

}  // namespace

std::unique_ptr<ChangeStream> start_stream(SourceContext& source, std::span<const TableName> tables,
                                           const Position& from, Stop stop) {
  return with_gap_policy(source.endpoint, [&] {
    return std::make_unique<ReplicationStream>(source, tables, decode(from), stop);
  });
}

}  // namespace rowtide::postgres
