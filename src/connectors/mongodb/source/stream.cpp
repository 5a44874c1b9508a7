#include "connectors/mongodb/source/stream.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/deployment.h"
#include "connectors/mongodb/source/watch.h"

namespace rowtide::mongodb {
namespace {

using namespace std::chrono_literals;

// The fields of a change event, found in one pass. Borrows the event.
struct ChangeEvent {
  explicit ChangeEvent(BsonView event) {
    event.for_each_field([this](std::string_view name, BsonView value) {
      if (name == "_id") token = value;
      if (name == "operationType") operation = value.text();
      if (name == "clusterTime") time = time_in(value);
      if (name == "wallTime") wall_time = value;
      if (name == "fullDocument") whole = value;
      if (name == "ns") collection = value;
      if (name == "to") new_name = value;
      if (name == "documentKey") id = value["_id"];
      if (name == "updateDescription") update = value;
      if (name == "lsid") session = value;
      if (name == "txnNumber") transaction_number = value;
    });
  }

  // Before MongoDB 6.0 an event has no wall time, so the commit time is in whole seconds.
  Transaction transaction() const {
    const std::chrono::milliseconds since_1970 =
        wall_time.exists() ? std::chrono::milliseconds(number_in<std::int64_t>(wall_time.bytes))
                           : std::chrono::seconds(time >> 32);
    return {.id = time,
            .committed_at = std::chrono::sys_time<std::chrono::milliseconds>(since_1970)};
  }

  // Empty unless it is part of a transaction.
  std::string transaction_name() const {
    if (!transaction_number.exists()) return {};
    return std::string(session.bytes).append(transaction_number.bytes);
  }

  Bson metadata() const {
    return document({{"wallTime", wall_time},
                     {"lsid", session},
                     {"txnNumber", transaction_number},
                     {"updateDescription", update}});
  }

  BsonView token;
  std::string_view operation;
  ClusterTime time = 0;
  BsonView wall_time;
  BsonView whole;
  BsonView collection;
  BsonView new_name;
  BsonView id;
  BsonView update;
  BsonView session;
  BsonView transaction_number;
};

std::string tagged(BsonView value) {
  std::string bytes;
  value.append_tagged(bytes);
  return bytes;
}

std::shared_ptr<const Layout> whole_layout() {
  Layout layout;
  for (const Column& column : whole_columns()) layout.push_back({column.name, column.type_tag});
  layout[id_column].in_identity = true;
  return std::make_shared<const Layout>(std::move(layout));
}

// The watermarks that have been emitted and are not yet in the journal. The source writes nothing
// to the server, so a watermark is a cluster time for the stream to reach. They are kept apart from
// the stream so that they survive its reopening. Safe to call from several threads.
class Watermarks {
 public:
  struct Watermark {
    std::string token;
    ClusterTime time = 0;  // A majority of members has all writes up to this time.
  };

  void add(Watermark watermark) {
    const Lock lock(mutex_);
    waiting_.push_back(std::move(watermark));
  }

  std::vector<Watermark> all_but(std::span<const std::string> tokens) const {
    const Lock lock(mutex_);
    std::vector<Watermark> others = waiting_;
    erase(others, tokens);
    return others;
  }

  void forget(std::span<const std::string> tokens) {
    const Lock lock(mutex_);
    erase(waiting_, tokens);
  }

 private:
  static void erase(std::vector<Watermark>& watermarks, std::span<const std::string> tokens) {
    std::erase_if(watermarks, [&](const Watermark& watermark) {
      return std::ranges::find(tokens, watermark.token) != tokens.end();
    });
  }

  mutable Mutex mutex_;
  std::vector<Watermark> waiting_ GUARDED_BY(mutex_);
};

class EventStream final : public ChangeStream {
 public:
  EventStream(Deployment& deployment, Watermarks& watermarks, const SourceOptions& options,
              std::vector<TableName> tables, const Position& from, Stop stop)
      : deployment_(deployment),
        watermarks_(watermarks),
        options_(options),
        tables_(std::move(tables)),
        watch_(deployment.endpoint(), tables_),
        point_(ResumePoint::decode(from)) {
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      indexes_[{tables_[index].schema, tables_[index].name}] = index;
    }
    // Events have their documents from the server. A lane looks up every changed key of a sharded
    // cluster, and in a two-way sync it needs the present version.
    const Server server = deployment.database().server(stop);
    reads_versions_ = server.reads_snapshots && !server.is_router && !options.feeds_events &&
                      !options.flags_marked_writes;
    // An earlier stream may have stopped inside a transaction.
    if (point_.token.view().exists()) open_ = {.time = point_.time};
    watch_.open(point_, usual_detail(), stop);
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    if (next_ == events_.size()) fetch(open_ ? 0ms : wait, stop);
    std::size_t bytes = deliver_fetched(sink, /*bytes=*/0, /*only_open=*/false, stop);
    // Only the next reply can show that the last transaction is whole.
    while (open_ && bytes < read_bytes && next_ == events_.size() && watch_.is_open()) {
      fetch(0ms, stop);
      bytes = deliver_fetched(sink, bytes, /*only_open=*/true, stop);
    }
    deliver_watermarks(sink);
    return next_ < events_.size() || !is_drained_;
  }

  Position position() const override { return point_.encode(); }

  bool is_within_transaction() const override { return open_.has_value(); }

  // The server needs no confirmation. But the delivered watermarks are in the journal by now, so no
  // later stream has to deliver them.
  void confirm(const Position& /*position*/, Stop /*stop*/) override {
    watermarks_.forget(std::exchange(delivered_watermarks_, {}));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // The events of a transaction share a time on one replica set, and a name across shards.
  struct OpenTransaction {
    ClusterTime time = 0;
    std::string name;
  };

  static constexpr std::size_t read_bytes = std::size_t{256} * 1024;
  static constexpr std::int64_t batch_size = 4000;
  // Kept short, because a watermark that is emitted during a wait is noticed only afterwards.
  static constexpr auto longest_wait = 100ms;
  // Even an idle primary writes to its oplog every 10 s, so a healthy stream always advances.
  static constexpr auto longest_standstill = 30s;

  // Only events need the server to look up the document of each update. For tables, many documents
  // are read at once and only in their last version, which costs the server far less.
  Watch::Detail usual_detail() const {
    return options_.feeds_events ? Watch::Detail::looked_up : Watch::Detail::logged;
  }

  void fetch(std::chrono::milliseconds wait, Stop stop) {
    events_.clear();
    next_ = 0;
    awaited_ = watermarks_.all_but(delivered_watermarks_);
    if (Clock::now() > moved_at_ + longest_standstill) throw Error(standing_still());
    if (!watch_.is_open()) watch_.open(point_, usual_detail(), stop);
    const std::int64_t most = single_steps_ > 0 ? 1 : batch_size;
    reply_ = next_reply(most, std::min(wait, awaited_.empty() ? longest_wait : 10ms), stop);
    reply_["cursor"]["nextBatch"].for_each([this](BsonView event) { events_.push_back(event); });
    is_drained_ = watch_.is_open() && std::ssize(events_) < most &&
                  reply_.view().bytes.size() < largest_document / 2;
    if (single_steps_ > 0 && !events_.empty()) --single_steps_;
  }

  // Adds to `bytes` what it delivers. It stops between transactions, unless one is too large. With
  // `only_open`, it begins no other.
  std::size_t deliver_fetched(ChangeSink& sink, std::size_t bytes, bool only_open, Stop stop) {
    std::vector<ChangeEvent> held;  // From the first that lacks its document.
    for (; next_ < events_.size(); ++next_) {
      const ChangeEvent event(events_[next_]);
      std::string name = event.transaction_name();
      const bool goes_on =
          open_ && (event.time <= open_->time || (!name.empty() && name == open_->name));
      if (!goes_on) open_.reset();
      const bool has_enough =
          only_open || bytes >= read_bytes / 2 || (bytes > 0 && sink.has_enough());
      if (goes_on ? bytes >= read_bytes : has_enough) break;
      const bool lacks_document = reads_versions_ && event.operation == "update";
      if (advance(event.token)) {
        if (lacks_document || !held.empty()) {
          held.push_back(event);
        } else {
          deliver(event, sink);
        }
        if (!name.empty()) open_ = {event.time, std::move(name)};
      }
      bytes += events_[next_].bytes.size() + (lacks_document ? usual_document_bytes_ : 0);
    }
    deliver_with_documents(held, sink, stop);
    if (next_ < events_.size() || !watch_.is_open()) return bytes;
    advance(reply_["cursor"]["postBatchResumeToken"]);
    if (open_ && (events_.empty() || point_.time > open_->time)) open_.reset();
    return bytes;
  }

  // A target's commit can end after the last of `events`, so updated documents are read as they
  // were just then. Their present versions could hold a part of a later transaction. An update that
  // gets no document here is left to the lane's look-up.
  void deliver_with_documents(std::span<ChangeEvent> events, ChangeSink& sink, Stop stop) {
    std::map<std::size_t, absl::flat_hash_map<std::string, ChangeEvent*>> last_changes;
    for (ChangeEvent& event : events) {
      if (const auto table = table_named(event.collection); table && event.id.exists())
        last_changes[*table][tagged(event.id)] = &event;
    }
    std::deque<Bson> replies;
    std::size_t bytes = 0;
    std::size_t count = 0;
    for (const auto& [table, by_id] : last_changes) {
      std::vector<Bson> ids;
      for (const auto& [id, event] : by_id) {
        if (event->operation == "update") ids.emplace_back(event->id);
      }
      if (ids.empty() || bytes > largest_document) continue;
      replies.push_back(deployment_.versions_at(events.back().time, tables_[table], ids, stop));
      replies.back().view().for_each([&, &changes = by_id](BsonView found) {
        if (const auto last = changes.find(tagged(found["_id"])); last != changes.end())
          last->second->whole = found;
        bytes += found.bytes.size();
        ++count;
      });
    }
    if (count > 0) usual_document_bytes_ = bytes / count;
    for (const ChangeEvent& event : events) deliver(event, sink);
  }

  // An event of more than 16 MB fails its whole batch. The stream then asks for one event at a time
  // until it fails again, which finds the large one. It reads that event without its documents, and
  // leaves them to a look-up.
  Bson next_reply(std::int64_t most, std::chrono::milliseconds wait, Stop stop) {
    try {
      return watch_.next(most, wait, stop);
    } catch (const Refusal& refusal) {
      if (refusal.code() != object_too_large) throw;
    }
    if (std::exchange(single_steps_, single_steps_ > 0 ? 0 : batch_size) == 0) return {};
    watch_.open(point_, Watch::Detail::keys, stop);
    Bson reply;
    // The reopened cursor may first give events that were already delivered, or empty replies.
    for (BsonView event; watch_.is_open() && !ResumePoint(point_).advance(event["_id"]);) {
      reply = watch_.next(1, longest_wait, stop);
      event = reply["cursor"]["nextBatch"]["0"];
    }
    watch_.close(stop);
    return reply;
  }

  // A member that is cut off from the others keeps answering, but never has new events.
  static Problem standing_still() {
    return {.code = "mongodb.unavailable",
            .summary = "MongoDB's change stream has stood still for 30 s.",
            .cause = "A change comes only once a majority of the members has it.",
            .fix = "If it lasts, check that a majority of each replica set is up and holds data.",
            .retry = Retry::with_backoff};
  }

  bool advance(BsonView token) {
    const bool has_moved = point_.advance(token);
    if (has_moved) moved_at_ = Clock::now();
    if (token.exists() && token == point_.token.view()) point_.scope = watch_.scope();
    return has_moved;
  }

  std::optional<std::size_t> table_named(BsonView name) const {
    const auto found = indexes_.find({name["db"].text(), name["coll"].text()});
    return found == indexes_.end() ? std::nullopt : std::optional(found->second);
  }

  void deliver(const ChangeEvent& event, ChangeSink& sink) {
    deployment_.advance_read_time(event.time);
    const std::optional<std::size_t> table = table_named(event.collection);
    Transaction transaction = event.transaction();
    transaction.is_marked = options_.flags_marked_writes && is_marked_session(event.session);
    sink.begin(transaction);
    if (event.operation == "drop" && table) {
      sink.invalidate(*table, "the collection was dropped");
    } else if (event.operation == "rename") {
      if (table) sink.invalidate(*table, "the collection was renamed");
      if (const auto replaced = table_named(event.new_name)) {
        sink.invalidate(*replaced, "another collection took its name");
      }
    } else if (table && event.id.exists()) {
      deliver_change(event, *table, transaction.is_marked, sink);
    }
    sink.commit();
  }

  void deliver_change(const ChangeEvent& event, std::size_t table, bool is_marked,
                      ChangeSink& sink) {
    id_text_.clear();
    write_json(id_text_, event.id, exact_json);
    const bool has_document = !is_marked && event.whole.type == BsonType::document;
    const std::array row{Cell(id_text_),
                         has_document ? Cell(event.whole.bytes) : Cell::unchanged()};
    // In two-way sync, an update that wins a conflict is redone after the other side has
    // overwritten its document. That needs the update's description.
    const bool may_be_redone = options_.flags_marked_writes && !is_marked && event.update.exists();
    const Bson metadata = options_.feeds_events || may_be_redone ? event.metadata() : Bson();
    Change change{.operation = event.operation == "insert"   ? Operation::insert
                               : event.operation == "delete" ? Operation::remove
                                                             : Operation::update,
                  .place = metadata.view().bytes};
    (change.operation == Operation::remove ? change.before : change.after) = row;
    sink.change(table, layout_, change);
  }

  // Several events can share a cluster time. So a watermark at the stream's present time is
  // delivered only after an empty reply to a request that was sent after the watermark.
  void deliver_watermarks(ChangeSink& sink) {
    const bool is_at_end = events_.empty() && watch_.is_open();
    std::erase_if(awaited_, [&](const Watermarks::Watermark& watermark) {
      if (point_.time < watermark.time || (point_.time == watermark.time && !is_at_end))
        return false;
      sink.watermark(delivered_watermarks_.emplace_back(watermark.token));
      return true;
    });
  }

  Deployment& deployment_;
  Watermarks& watermarks_;
  const SourceOptions& options_;
  const std::vector<TableName> tables_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::size_t> indexes_;
  const std::shared_ptr<const Layout> layout_ = whole_layout();
  Watch watch_;
  ResumePoint point_;
  std::optional<OpenTransaction> open_;  // More of its events may come.
  bool reads_versions_ = false;          // See deliver_with_documents().
  std::size_t usual_document_bytes_ = 4096;
  Clock::time_point moved_at_ = Clock::now();

  Bson reply_;
  std::vector<BsonView> events_;  // Borrowed from `reply_`.
  std::size_t next_ = 0;
  bool is_drained_ = false;
  // How many more events to ask for one at a time. See next_reply().
  std::int64_t single_steps_ = 0;
  std::string id_text_;

  // The watermarks that were pending when the last request was sent.
  std::vector<Watermarks::Watermark> awaited_;
  std::vector<std::string> delivered_watermarks_;
};

class Oplog final : public ChangeLog {
 public:
  Oplog(Deployment& deployment, SourceOptions options)
      : deployment_(deployment), options_(std::move(options)) {}

  // The oplog always carries every collection.
  bool publish(std::span<const TableName> tables, const std::set<TableName>& /*reloaded*/,
               Stop /*stop*/) override {
    const Lock lock(mutex_);
    followed_.assign(tables.begin(), tables.end());
    return true;
  }

  LogHold attach(const LogHold& /*earlier*/, const WaitReporter& /*waiting*/, Stop stop) override {
    return {.reached = ResumePoint{.time = deployment_.now(stop) + 1}.encode()};
  }

  // The oplog keeps nothing for a reader.
  LogStatus status(Stop stop) override { return {.clock = deployment_.wall_time(stop)}; }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    return std::make_unique<EventStream>(deployment_, watermarks_, options_, std::move(tables),
                                         from, stop);
  }

  void emit_watermark(const TableName& table, const std::string& token, Stop stop) override {
    ClusterTime time = deployment_.await_writes_to(table, stop);
    // A watermark covers all collections, but a read tells only of the shards that it went to.
    if (const std::vector<TableName> all = followed();
        all.size() > 1 && deployment_.is_sharded(stop)) {
      for (const TableName& other : all) {
        if (other != table) time = std::max(time, deployment_.await_writes_to(other, stop));
      }
    }
    watermarks_.add({token, time});
  }

 private:
  std::vector<TableName> followed() const {
    const Lock lock(mutex_);
    return followed_;
  }

  Deployment& deployment_;
  const SourceOptions options_;
  Watermarks watermarks_;
  mutable Mutex mutex_;
  std::vector<TableName> followed_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<ChangeLog> make_change_log(Deployment& deployment, const SourceOptions& options) {
  return std::make_unique<Oplog>(deployment, options);
}

}  // namespace rowtide::mongodb
