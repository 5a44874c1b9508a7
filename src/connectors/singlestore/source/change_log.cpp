// Follows tables with OBSERVE, and merges their changes into one stream.

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "base/mutex.h"
#include "connectors/singlestore/dialect.h"
#include "connectors/singlestore/source/assembler.h"
#include "connectors/singlestore/source/checks.h"
#include "connectors/singlestore/source/epochs.h"
#include "connectors/singlestore/source/table_observer.h"

namespace rowtide::singlestore {
namespace {

using namespace std::chrono_literals;

constexpr auto kill_timeout = 1s;
// Each new epoch also refreshes a quiet table's offsets, and detects a connection that has died
// silently, so none may last for long.
constexpr auto longest_epoch = 60s;

// A connection for OBSERVE, opened when it is needed. The server may not notice that a client has
// gone while it has nothing to send, so closing the connection also kills its query.
class ObserveConnection {
 public:
  explicit ObserveConnection(Server& server) : server_(server) {}
  ObserveConnection(const ObserveConnection&) = delete;
  ObserveConnection& operator=(const ObserveConnection&) = delete;
  ~ObserveConnection() { close(); }

  Connection& open(Stop stop) {
    if (connection_ && connection_->reusable()) return *connection_;
    close();
    connection_ = server_.connect(stop);
    kill_ = kill_statement(*connection_, stop);
    return *connection_;
  }

 private:
  void close() noexcept {
    const std::unique_ptr<Connection> connection = std::move(connection_);
    const std::string kill = std::exchange(kill_, {});
    if (!connection || !connection->is_abandoned() || kill.empty()) return;
    try {
      std::stop_source deadline;
      const std::jthread timer([&](Stop done) {
        if (sleep_unless_stopped(kill_timeout, done)) deadline.request_stop();
      });
      server_.lease(deadline.get_token())->run(kill, deadline.get_token());
    } catch (const std::exception&) {
      return;  // The query has ended already, or will end at its next record.
    }
  }

  Server& server_;
  std::unique_ptr<Connection> connection_;
  std::string kill_;
};

// OBSERVE takes one table, so each table has an observer. Up to `max_streams` threads run the
// observers, each thread with a connection of its own. A table with no saved place is read from
// now.
class ObserveStream final : public ChangeStream {
 public:
  ObserveStream(Server& server, Epochs& epochs, const std::vector<TableName>& tables, Places saved)
      : server_(server), epochs_(epochs) {
    const auto most_streams = static_cast<std::size_t>(server.settings().integer("max_streams"));
    std::vector<std::vector<TableObserver>> shares(std::min(tables.size(), most_streams));
    for (const TableName& name : tables) {
      const std::size_t index = tables_.size();
      tables_.push_back({name, &(places_[name] = std::move(saved[name]))});
      shares[index % shares.size()].emplace_back(server, queue_, index, name, places_[name]);
    }
    for (std::vector<TableObserver>& share : shares) {
      threads_.emplace_back([this, observers = std::move(share)](Stop stop) mutable {
        try {
          serve(observers, stop);
        } catch (...) {
          queue_.fail(std::current_exception());
        }
      });
    }
  }

  ~ObserveStream() override {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    if (const auto now = std::chrono::steady_clock::now(); now - aged_at_ >= 1s) {
      epochs_.end_expired();
      aged_at_ = now;
    }
    const std::vector<StreamItem> items = queue_.take(wait, stop);
    for (const StreamItem& item : items) {
      std::visit([&](const auto& content) { deliver(item.table, content, sink); }, item.content);
    }
    return !items.empty();
  }

  Position position() const override { return to_position(places_); }

  bool is_ahead_of_position() const override {
    return std::ranges::any_of(tables_,
                               [](const Table& one) { return !one.place->midway.empty(); });
  }

  bool is_catching_up() const override {
    return std::ranges::any_of(tables_, [](const Table& one) { return one.epoch == 0; });
  }

  // The server keeps its log by rules of its own, so there is nothing to tell it. But watermarks
  // that are in the journal need not be delivered by a later stream.
  void confirm(const Position& /*position*/, Stop /*stop*/) override {
    for (const std::size_t index : std::exchange(unconfirmed_, {})) {
      epochs_.forget_watermarks(tables_[index].name, tables_[index].epoch);
    }
  }

 private:
  struct Table {
    TableName name;
    Place* place = nullptr;
    std::uint64_t epoch = 0;  // The latest epoch in which the table has caught up.
  };

  // Runs one thread's observers. A lone observer keeps its query open, and several are polled in
  // turn.
  void serve(std::vector<TableObserver>& observers, Stop stop) {
    const bool streams = observers.size() == 1 && server_.settings().flag("streaming");
    const std::chrono::milliseconds pause = server_.settings().duration("poll_interval");
    ObserveConnection connection(server_);
    while (true) {
      std::vector<Epochs::Epoch> epochs;
      std::map<std::string, Offsets> tails;
      for (TableObserver& observer : observers) {
        const std::uint64_t epoch = epochs.emplace_back(epochs_.current(observer.name())).number;
        if (observer.has_caught_up(epoch)) {
          const auto [tail, is_new] = tails.try_emplace(observer.name().schema);
          if (is_new) tail->second = read_tail(connection.open(stop), tail->first, stop).offsets;
          if (observer.has_reached(tail->second)) continue;
        }
        observer.catch_up(connection.open(stop), epoch, stop);
      }
      if (streams && observers[0].has_caught_up(epochs[0].number) &&
          !epochs[0].over.stop_requested()) {
        observers[0].follow(connection.open(stop), epochs[0], stop);
      }
      epochs_.pause(epochs, pause, stop);
    }
  }

  void deliver(std::size_t table, const TransactionPart& part, ChangeSink& sink) {
    advance(*tables_[table].place, part);
    if (part.changes.empty()) return;
    sink.begin(part.transaction);
    unpack_changes(part, [&](const Change& change) { sink.change(table, part.layout, change); });
    sink.commit();
  }

  void deliver(std::size_t index, const Progress& progress, ChangeSink& sink) {
    Table& table = tables_[index];
    *table.place = progress.place;
    if (!progress.loss.empty()) {
      sink.begin({});
      if (progress.is_truncated) sink.truncate_part(index, progress.loss);
      sink.invalidate(index, progress.loss);
      sink.commit();
    }
    for (const std::string& token : epochs_.watermarks(table.name, table.epoch, progress.epoch)) {
      sink.watermark(token);
      unconfirmed_.push_back(index);
    }
    table.epoch = std::max(table.epoch, progress.epoch);
  }

  Server& server_;
  Epochs& epochs_;
  Places places_;  // As of the last item that was delivered.
  std::vector<Table> tables_;
  // Tables whose watermarks are delivered but not confirmed.
  std::vector<std::size_t> unconfirmed_;
  std::chrono::steady_clock::time_point aged_at_;
  StreamQueue queue_;
  std::vector<std::jthread> threads_;
};

// It creates nothing on the server, whose log carries every table and waits for no reader.
class SingleStoreChangeLog final : public ChangeLog {
 public:
  explicit SingleStoreChangeLog(Server& server) : server_(server) {}

  bool publish(std::span<const TableName> tables, const std::set<TableName>& /*reloaded*/,
               Stop /*stop*/) override {
    const Lock lock(mutex_);
    published_.assign(tables.begin(), tables.end());
    return true;
  }

  // Unless `offsets` is set, a table gets its place when the stream first reads it. That is before
  // the watermark at which any entity starts.
  LogHold attach(const LogHold& /*earlier*/, const WaitReporter& /*waiting*/, Stop stop) override {
    if (!server_.settings().has("offsets")) return {.reached = to_position({})};
    const Lock lock(mutex_);
    Place place = imported_place(server_, *server_.lease(stop), published_, stop);
    return {.reached = to_position({{published_.front(), std::move(place)}})};
  }

  // The server keeps no log for Rowtide. The query only shows whether the server answers.
  LogStatus status(Stop stop) override {
    server_.lease(stop)->run("SELECT 1", stop);
    return {};
  }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    Places saved = to_places(from);
    server_.lease(stop);  // A server that is down fails this call, and not a later one.
    return std::make_unique<ObserveStream>(server_, epochs_, tables, std::move(saved));
  }

  void emit_watermark(const TableName& table, const std::string& token, Stop /*stop*/) override {
    epochs_.begin_with(table, token);
  }

 private:
  Server& server_;
  Epochs epochs_{longest_epoch};
  Mutex mutex_;
  std::vector<TableName> published_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<ChangeLog> make_change_log(Server& server) {
  return std::make_unique<SingleStoreChangeLog>(server);
}

}  // namespace rowtide::singlestore
