#include "state/journal/kafka/topic_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace rowtide {
namespace {

constexpr std::size_t positions_per_stream = 256;
// Reading this many records costs about as much as one more step of a search.
constexpr std::int64_t short_scan = 16;

const kafka::Properties& reader_properties() {
  static const kafka::Properties properties{
      {"isolation.level", "read_committed"},
      {"check.crcs", "true"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"enable.partition.eof", "true"},
      // Records may have been deleted under a reader. The entries' numbers show if any are missing.
      {"auto.offset.reset", "earliest"},
      // A broker gets one fetch at a time, so one that waits holds up the other partitions.
      {"fetch.wait.max.ms", "2"},
      {"fetch.error.backoff.ms", "50"},
      {"fetch.max.bytes", "8388608"},
      {"queued.max.messages.kbytes", "32768"},
      {"queued.min.messages", "1000000"},
  };
  return properties;
}

std::string_view bytes_at(const void* data, std::size_t size) {
  return {static_cast<const char*>(data), size};
}

[[noreturn]] void throw_lost(std::string_view stream, Offset entry) {
  throw JournalDamaged(
      {.code = "journal.damaged",
       .summary = fmt::format("The journal has lost changes of {}.", stream),
       .cause = fmt::format("Kafka no longer has entry {}.", entry),
       .fix = "Let nothing but Rowtide delete from its topics, and replicate them."});
}

// See TopicWriter::commit_blanks().
bool is_blank(const kafka::Message& message) { return message->key_len == 0 && message->len == 0; }

struct Piece {
  kafka::Message message;
  PieceKey key;
  std::string_view bytes;
};

}  // namespace

// Fetches one partition's records from an offset on, for as long as it lives.
class TopicReader::Fetch {
 public:
  Fetch(TopicReader& reader, int partition, std::int64_t from)
      : reader_(reader), turn_(reader.fetch_mutex(partition)), partition_(partition), next_(from) {
    reader_.require_known(partition);
    if (rd_kafka_consume_start(reader_.topic_.get(), partition, from) != 0) {
      reader_.client_.fail({rd_kafka_last_error()});
    }
  }
  ~Fetch() { rd_kafka_consume_stop(reader_.topic_.get(), partition_); }
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;

  // Waits for the next record, which the caller knows to have been committed.
  kafka::Message next() {
    for (const auto deadline = JournalClient::Clock::now() + JournalClient::timeout;;) {
      if (kafka::Message message = poll()) return message;
      if (JournalClient::Clock::now() >= deadline) reader_.client_.fail(failure_);
    }
  }

  // Waits for the next piece of an entry, which may take a moment to show after its commit. Absent
  // if the brokers have lost it.
  std::optional<Piece> next_piece(std::uint64_t tenant) {
    // Twice, as the brokers may have come back only at the end of the first wait.
    for (int waits = 0; waits < 2; ++waits) {
      if (std::optional<Piece> piece = await_piece(tenant)) return piece;
      if (!is_at_end()) reader_.client_.fail(failure_);
    }
    return std::nullopt;
  }

 private:
  std::optional<Piece> await_piece(std::uint64_t tenant) {
    auto deadline = JournalClient::Clock::now() + JournalClient::timeout;
    while (JournalClient::Clock::now() < deadline) {
      kafka::Message message = poll();
      if (!message || is_blank(message)) continue;
      const PieceKey key = unpack_key(bytes_at(message->key, message->key_len));
      deadline = JournalClient::Clock::now() + JournalClient::timeout;
      if (key.tenant != tenant) continue;
      const std::string_view bytes = bytes_at(message->payload, message->len);
      return Piece{std::move(message), key, bytes};
    }
    return std::nullopt;
  }

  kafka::Message poll() {
    throw_if_stopped(reader_.stop_);
    kafka::Message message(
        rd_kafka_consume(reader_.topic_.get(), partition_, JournalClient::slice_ms));
    if (!message) return nullptr;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      next_ = message->offset + 1;
      return message;
    }
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      next_ = message->offset;
    } else {
      failure_ = {message->err};
    }
    return nullptr;
  }

  bool is_at_end() const {
    std::int64_t low = 0;
    std::int64_t high = 0;
    const auto error = rd_kafka_query_watermark_offsets(
        reader_.client_.get(), reader_.name_.c_str(), partition_, &low, &high, 2000);
    return error == RD_KAFKA_RESP_ERR_NO_ERROR && high <= next_;
  }

  TopicReader& reader_;
  const Lock turn_;
  const int partition_;
  std::int64_t next_;
  kafka::Failure failure_{RD_KAFKA_RESP_ERR__TIMED_OUT};
};

TopicReader::TopicReader(const Endpoint& brokers, std::string topic, const Sealer& sealer,
                         std::stop_token stop)
    : client_(RD_KAFKA_CONSUMER, brokers, reader_properties()),
      name_(std::move(topic)),
      cipher_(sealer, name_),
      topic_(client_.topic(name_)),
      stop_(std::move(stop)) {}

Mutex& TopicReader::fetch_mutex(int partition) {
  const Lock lock(mutex_);
  return fetch_mutexes_[partition];
}

// Refreshes the metadata for a new partition, which the client would not notice for minutes.
void TopicReader::require_known(int partition) {
  rd_kafka_poll(client_.get(), 0);
  if (partition < known_partitions_) return;
  known_partitions_ = client_.count_partitions(name_, stop_).value_or(0);
  if (partition >= known_partitions_) client_.fail({RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART});
}

Outline TopicReader::read_outline(std::int64_t end) {
  Outline outline;
  Fetch fetch(*this, outline_partition, RD_KAFKA_OFFSET_BEGINNING);
  for (kafka::Message message = fetch.next(); message->offset < end; message = fetch.next()) {
    if (!is_blank(message))
      outline.merge(cipher_.open_outline(bytes_at(message->payload, message->len)));
  }
  return outline;
}

void TopicReader::remember(const Outline::Stream& stream, const EntryPosition& position) {
  const Lock lock(mutex_);
  std::vector<EntryPosition>& positions = positions_[{stream.partition, stream.tenant}];
  std::erase_if(positions,
                [&](const EntryPosition& old) { return old.entry < stream.first.entry; });
  if (positions.size() == positions_per_stream) positions.erase(positions.begin());
  positions.push_back(position);
}

std::optional<EntryPosition> TopicReader::known_position(const Outline::Stream& stream,
                                                         Offset entry) {
  if (entry == stream.first.entry) return stream.first;
  if (entry == stream.end.entry) return stream.end;
  const Lock lock(mutex_);
  const auto positions = std::views::reverse(positions_[{stream.partition, stream.tenant}]);
  const auto found = std::ranges::find(positions, entry, &EntryPosition::entry);
  return found == positions.end() ? std::nullopt : std::optional(*found);
}

// Finds by binary search a Kafka offset at or shortly before the entry.
std::int64_t TopicReader::search(const Outline::Stream& stream, Offset entry) {
  std::int64_t low = stream.first.at;
  for (std::int64_t high = stream.end.at; high - low > short_scan;) {
    const std::int64_t middle = low + (high - low) / 2;
    const std::optional<Piece> piece =
        Fetch(*this, stream.partition, middle).next_piece(stream.tenant);
    if (piece && piece->key.entry < entry) {
      low = piece->message->offset + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

EntryPosition TopicReader::find(std::string_view name, const Outline::Stream& stream,
                                Offset entry) {
  if (const auto known = known_position(stream, entry)) return *known;
  std::int64_t at = search(stream, entry);
  for (Fetch fetch(*this, stream.partition, at);;) {
    const std::optional<Piece> piece = fetch.next_piece(stream.tenant);
    if (!piece || piece->key.entry > entry) throw_lost(name, entry);
    if (piece->key.entry == entry) return {entry, piece->key.bytes_before, at};
    at = piece->message->offset + 1;
  }
}

void TopicReader::read(std::string_view name, const Outline::Stream& stream, Offset from,
                       const JournalReader::Visitor& visit) {
  if (from < stream.first.entry) throw_lost(name, from);
  if (from >= stream.end.entry) return;
  const std::optional<EntryPosition> known = known_position(stream, from);
  Fetch fetch(*this, stream.partition, known ? known->at : search(stream, from));
  std::string joined;
  for (Offset next = from;;) {
    const std::optional<Piece> piece = fetch.next_piece(stream.tenant);
    if (piece && piece->key.entry < from) continue;
    if (!piece || piece->key.entry != next || piece->key.begin != joined.size()) {
      throw_lost(name, next);
    }
    std::optional<std::string> opened;
    if (piece->key.is_sealed) {
      opened = cipher_.open_piece(stream.partition, pack_key(piece->key), piece->bytes);
      if (!opened) throw_lost(name, next);
    }
    const std::string_view bytes = opened ? std::string_view(*opened) : piece->bytes;
    const bool is_whole = bytes.size() == piece->key.size;
    if (!is_whole && joined.append(bytes).size() < piece->key.size) continue;
    const bool wants_more = visit(is_whole ? bytes : std::string_view(joined));
    joined.clear();
    if (++next < stream.end.entry && wants_more) continue;
    remember(stream, {next, piece->key.bytes_before + piece->key.size, piece->message->offset + 1});
    return;
  }
}

}  // namespace rowtide
