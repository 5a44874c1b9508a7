#include "connectors/mongodb/source/stream.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <utility>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/watch.h"

namespace rowtide::mongodb {
namespace {

using namespace std::chrono_literals;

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

  // Before 6.0 there is only the whole second.
  Transaction transaction() const {
    const std::chrono::milliseconds since_1970 =
        wall_time.exists() ? std::chrono::milliseconds(number_in<std::int64_t>(wall_time.bytes))
                           : std::chrono::seconds(time >> 32);
    return {.id = time,
            .committed_at = std::chrono::sys_time<std::chrono::milliseconds>(since_1970)};
  }

  Bson particulars() const {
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

std::shared_ptr<const Layout> whole_layout() {
  Layout layout;
  for (const Column& column : whole_columns()) layout.push_back({column.name, column.type_tag});
  layout[id_column].in_identity = true;
  return std::make_shared<const Layout>(std::move(layout));
}

class EventStream final : public ChangeStream {
 public:
  EventStream(Deployment& deployment, Watermarks& watermarks, StreamUse use,
              std::vector<TableName> tables, const Position& from, Stop stop)
      : deployment_(deployment),
        watermarks_(watermarks),
        use_(use),
        tables_(std::move(tables)),
        watch_(deployment.endpoint(), tables_),
        point_(ResumePoint::decode(from)) {
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      indexes_[{tables_[index].schema, tables_[index].name}] = index;
    }
    watch_.open(point_, usual_detail(), stop);
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    constexpr std::size_t read_bytes = std::size_t{256} * 1024;
    if (next_ == events_.size()) fetch(wait, stop);
    for (std::size_t bytes = 0; next_ < events_.size() && bytes < read_bytes; ++next_) {
      const ChangeEvent event(events_[next_]);
      if (advance(event.token)) deliver(event, sink);
      bytes += events_[next_].bytes.size();
    }
    if (next_ == events_.size() && watch_.is_open()) {
      advance(reply_["cursor"]["postBatchResumeToken"]);
    }
    deliver_watermarks(sink);
    return next_ < events_.size() || !is_drained_;
  }

  Position position() const override { return point_.encode(); }

  // The oplog waits for no reader.
  void confirm(const Position& /*position*/, Stop /*stop*/) override {
    watermarks_.forget(std::exchange(delivered_watermarks_, {}));
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::int64_t batch_size = 4000;
  // No watermark is noticed during a wait.
  static constexpr auto longest_wait = 100ms;
  // A primary writes to its oplog every 10 s at the least.
  static constexpr auto longest_standstill = 30s;

  // A lane looks up many documents at once, and only the last version of each. That costs the
  // server a small part of what it takes to look one up for each event.
  Watch::Detail usual_detail() const {
    return use_.feeds_events ? Watch::Detail::looked_up : Watch::Detail::logged;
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

  // An event of more than 16 MB fails its whole batch. So the stream goes on by single events until
  // it fails again, and takes that one without its documents, which leaves them to a lookup.
  Bson next_reply(std::int64_t most, std::chrono::milliseconds wait, Stop stop) {
    try {
      return watch_.next(most, wait, stop);
    } catch (const Refusal& refusal) {
      if (refusal.code() != object_too_large) throw;
    }
    if (std::exchange(single_steps_, single_steps_ > 0 ? 0 : batch_size) == 0) return {};
    watch_.open(point_, Watch::Detail::keys, stop);
    Bson reply;
    // It may have to pass events that came before, or that are of other collections.
    for (BsonView event; watch_.is_open() && !ResumePoint(point_).advance(event["_id"]);) {
      reply = watch_.next(1, longest_wait, stop);
      event = reply["cursor"]["nextBatch"]["0"];
    }
    watch_.close(stop);
    return reply;
  }

  // A member that is cut off from the others keeps answering, with nothing new.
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
    deployment_.hear_of(event.time);
    const std::optional<std::size_t> table = table_named(event.collection);
    Transaction transaction = event.transaction();
    transaction.is_marked = use_.flags_marked_writes && is_marked_session(event.session);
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
    // An update that wins a conflict is made again, and by then its document is overwritten.
    const bool may_be_redone = use_.flags_marked_writes && !is_marked && event.update.exists();
    const Bson particulars = use_.feeds_events || may_be_redone ? event.particulars() : Bson();
    Change change{.operation = event.operation == "insert"   ? Operation::insert
                               : event.operation == "delete" ? Operation::remove
                                                             : Operation::update,
                  .place = particulars.view().bytes};
    (change.operation == Operation::remove ? change.before : change.after) = row;
    sink.change(table, layout_, change);
  }

  // Several events can have one time. Only a reply with none, to a request that was sent after the
  // watermark, shows that all of those have come.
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
  const StreamUse use_;
  const std::vector<TableName> tables_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::size_t> indexes_;
  const std::shared_ptr<const Layout> layout_ = whole_layout();
  Watch watch_;
  ResumePoint point_;
  Clock::time_point moved_at_ = Clock::now();

  Bson reply_;
  std::vector<BsonView> events_;  // Of that reply.
  std::size_t next_ = 0;
  bool is_drained_ = false;
  std::int64_t single_steps_ = 0;
  std::string id_text_;

  std::vector<Watermarks::Watermark> awaited_;  // As of the last request.
  std::vector<std::string> delivered_watermarks_;
};

}  // namespace

std::unique_ptr<ChangeStream> open_change_stream(Deployment& deployment, Watermarks& watermarks,
                                                 StreamUse use, std::vector<TableName> tables,
                                                 const Position& from, Stop stop) {
  return std::make_unique<EventStream>(deployment, watermarks, use, std::move(tables), from, stop);
}

}  // namespace rowtide::mongodb
