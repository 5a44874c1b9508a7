#include "connectors/postgres/source/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/confirmation.h"
#include "connectors/postgres/source/pgoutput.h"
#include "connectors/postgres/source/publication_name.h"
#include "connectors/postgres/source/read_pacer.h"
#include "connectors/postgres/source/slot.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

using namespace std::chrono_literals;

// The slot was invalidated, the log holds changes from a time with no publication, or it holds one
// that is over the gigabyte that the server can send. None of these heals.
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
  ReplicationStream(const StreamContext& context, std::span<const TableName> tables,
                    const LogPosition& from, Stop stop)
      : connection_(context.endpoint, Connection::Mode::replication, stop),
        pacer_(connection_.socket()),
        stops_at_gap_(stops_at_gap(context.endpoint)),
        router_(context.catalog, context.known_parts, tables),
        decoder_(router_, context.names.watermark_prefix),
        confirmation_(context.catalog) {
    admit_replication(connection_, context.address, context.catalog, stop);
    position_ = resume_at(connection_, context.names.slot, from, stop);
    const SourceNames names =
        with_own_publication(*context.catalog.lease(stop), context.names, stop);
    if (context.use.flags_marked_writes) decoder_.flag_marked_writes();
    if (context.endpoint.settings.flag("failover")) enable_failover(connection_, names.slot, stop);
    connection_.run("SET wal_sender_timeout = '60s'", stop);
    const std::string publication =
        needs_transcoding(connection_) ? read_own_bytes(context.transcoder, names.publication, stop)
                                       : names.publication;
    const std::string start = fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} "
        "(proto_version '1', publication_names {}, messages 'true')",
        quote(names.slot), lsn_text(from.lsn), sql::enclose(quote(publication), '\''));
    try {
      run_once_slot_is_free(connection_, names.slot, start, stop);
    } catch (const ServerError& error) {
      rethrow_stream_error(error);
    }
    require_not_ahead(*context.catalog.lease(stop), names.slot, from.lsn, stop);
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    throw_if_stopped(stop);
    try {
      const std::size_t first = await_first(sink, Clock::now() + wait, stop);
      const bool more = first > 0 && read_on(sink, first, stop);
      keep_alive(stop);
      send_confirmation(stop);
      return more;
    } catch (const ServerError& error) {
      return minding_gaps(stops_at_gap_, [&]() -> bool { rethrow_stream_error(error); });
    }
  }

  Position position() const override { return encode(position_); }

  void confirm(const Position& position, Stop stop) override {
    confirmation_.note_durable(decode(position).lsn);
    // Whoever waited for a watermark may be about to end the run.
    send_confirmation(
        stop,
        /*hurry=*/std::exchange(watermarks_, decoder_.watermarks()) != decoder_.watermarks());
  }

 private:
  static constexpr std::size_t read_bytes = std::size_t{256} * 1024;
  static constexpr auto ping_interval = 5s;

  // Has the server send its own bytes from now on, and returns `name` in those.
  std::string read_own_bytes(Transcoder& transcoder, const std::string& name, Stop stop) {
    decoder_.transcode_with([&transcoder, encoding = connection_.reported("server_encoding")](
                                std::string_view bytes, std::string& buffer, Stop its_stop) {
      return transcoder.to_utf8(encoding, bytes, buffer, its_stop);
    });
    return connection_
        .run(fmt::format("SELECT {}, set_config('client_encoding', getdatabaseencoding(), false)",
                         literal(name)),
             stop)
        .front()
        .text(0);
  }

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

  static std::string status(Lsn written, Lsn flushed, bool ask_reply) {
    const auto now = std::chrono::floor<std::chrono::microseconds>(
        std::chrono::system_clock::now() - postgres_epoch);
    std::string message = "r";
    for (const Lsn lsn : {written, flushed, flushed}) append_integer(message, lsn);
    append_integer(message, now.count());
    message.push_back(static_cast<char>(ask_reply));
    return message;
  }

  // The server never chooses a reader that has flushed nothing as a synchronous standby.
  void send_status(bool ask_reply, Stop stop) {
    connection_.send_message(status(position_.lsn, /*flushed=*/0, ask_reply), stop);
  }

  // Only a flushed position moves the slot, so one is given and taken back in the same packet.
  void send_confirmation(Stop stop, bool hurry = false) {
    const std::optional<Lsn> safe = confirmation_.take(hurry, stop);
    if (!safe) return;
    connection_.queue_message(status(*safe, *safe, /*ask_reply=*/false));
    send_status(/*ask_reply=*/false, stop);
  }

  Connection connection_;
  ReadPacer pacer_;
  bool stops_at_gap_;
  CatalogRouter router_;
  PgoutputDecoder decoder_;
  Confirmation confirmation_;
  LogPosition position_;
  std::uint64_t watermarks_ = 0;  // That the decoder had delivered at the last confirm().
  Clock::time_point pinged_ = Clock::now();
  std::optional<Clock::time_point> unanswered_since_;
};

}  // namespace

std::unique_ptr<ChangeStream> start_stream(const StreamContext& context,
                                           std::span<const TableName> tables, const Position& from,
                                           Stop stop) {
  return minding_gaps(stops_at_gap(context.endpoint), [&] {
    return std::make_unique<ReplicationStream>(context, tables, decode(from), stop);
  });
}

}  // namespace rowtide::postgres
