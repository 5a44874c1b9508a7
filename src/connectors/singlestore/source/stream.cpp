#include "connectors/singlestore/source/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <utility>

#include "connectors/singlestore/dialect.h"
#include "connectors/singlestore/source/assembler.h"
#include "connectors/singlestore/source/table_reader.h"

namespace rowtide::singlestore {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_kill = 1s;

// A connection for OBSERVE. The server may not notice a client hang up while it has nothing to
// send, so a query that is left is also killed.
class Line {
 public:
  explicit Line(Server& server) : server_(server) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { hang_up(); }

  Connection& open(Stop stop) {
    if (connection_ && connection_->reusable()) return *connection_;
    hang_up();
    connection_ = server_.connect(stop);
    kill_ = kill_statement(*connection_, stop);
    return *connection_;
  }

 private:
  void hang_up() noexcept {
    const std::unique_ptr<Connection> connection = std::move(connection_);
    const std::string kill = std::exchange(kill_, {});
    if (!connection || !connection->is_abandoned() || kill.empty()) return;
    try {
      std::stop_source deadline;
      const std::jthread timer([&](Stop done) {
        if (sleep_unless_stopped(time_to_kill, done)) deadline.request_stop();
      });
      server_.lease(deadline.get_token())->run(kill, deadline.get_token());
    } catch (const std::exception&) {
      return;  // It has ended already, or will at its next record.
    }
  }

  Server& server_;
  std::unique_ptr<Connection> connection_;
  std::string kill_;
};

class ObserveStream final : public ChangeStream {
 public:
  ObserveStream(Server& server, Rounds& rounds, const std::vector<TableName>& tables, Places saved)
      : server_(server), rounds_(rounds) {
    const auto most_streams = static_cast<std::size_t>(server.settings().integer("max_streams"));
    std::vector<std::vector<TableReader>> shares(std::min(tables.size(), most_streams));
    for (const TableName& name : tables) {
      const std::size_t index = tables_.size();
      tables_.push_back({name, &(places_[name] = std::move(saved[name]))});
      shares[index % shares.size()].emplace_back(server, parcels_, index, name, places_[name]);
    }
    for (std::vector<TableReader>& share : shares) {
      threads_.emplace_back([this, readers = std::move(share)](Stop stop) mutable {
        try {
          serve(readers, stop);
        } catch (...) {
          parcels_.fail(std::current_exception());
        }
      });
    }
  }

  ~ObserveStream() override {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) override {
    if (const auto now = std::chrono::steady_clock::now(); now - aged_at_ >= 1s) {
      rounds_.end_old_ones();
      aged_at_ = now;
    }
    const std::vector<Parcel> parcels = parcels_.take(wait, stop);
    for (const Parcel& parcel : parcels) {
      std::visit([&](const auto& content) { hand_over(parcel.table, content, sink); },
                 parcel.content);
    }
    return !parcels.empty();
  }

  Position position() const override { return to_position(places_); }

  bool is_ahead_of_position() const override {
    return std::ranges::any_of(tables_,
                               [](const Table& one) { return !one.place->midway.empty(); });
  }

  // The server keeps its log by rules of its own.
  void confirm(const Position& /*position*/, Stop /*stop*/) override {
    for (const std::size_t index : std::exchange(marked_, {})) {
      rounds_.forget_watermarks(tables_[index].name, tables_[index].round);
    }
  }

 private:
  struct Table {
    TableName name;
    Place* place = nullptr;
    std::uint64_t round = 0;  // The latest that it has completed.
  };

  void serve(std::vector<TableReader>& readers, Stop stop) {
    const bool streams = readers.size() == 1 && server_.settings().flag("streaming");
    const std::chrono::milliseconds pause = server_.settings().duration("poll_interval");
    Line line(server_);
    while (true) {
      std::vector<Rounds::Round> rounds;
      std::map<std::string, Offsets> tails;
      for (TableReader& reader : readers) {
        const std::uint64_t round = rounds.emplace_back(rounds_.current(reader.name())).number;
        if (reader.has_done(round)) {
          const auto [tail, is_new] = tails.try_emplace(reader.name().schema);
          if (is_new) tail->second = read_tail(line.open(stop), tail->first, stop).offsets;
          if (reader.has_reached(tail->second)) continue;
        }
        reader.catch_up(line.open(stop), round, stop);
      }
      if (streams && readers[0].has_done(rounds[0].number) && !rounds[0].over.stop_requested()) {
        readers[0].follow(line.open(stop), rounds[0], stop);
      }
      rounds_.pause(rounds, pause, stop);
    }
  }

  void hand_over(std::size_t table, const Piece& piece, ChangeSink& sink) {
    advance(*tables_[table].place, piece);
    if (piece.changes.empty()) return;
    sink.begin(piece.transaction);
    unpack_changes(piece, [&](const Change& change) { sink.change(table, piece.layout, change); });
    sink.commit();
  }

  void hand_over(std::size_t index, const Arrival& arrival, ChangeSink& sink) {
    Table& table = tables_[index];
    *table.place = arrival.place;
    if (!arrival.loss.empty()) {
      sink.begin({});
      if (arrival.is_truncated) sink.truncate_part(index, arrival.loss);
      sink.invalidate(index, arrival.loss);
      sink.commit();
    }
    for (const std::string& token : rounds_.watermarks(table.name, table.round, arrival.round)) {
      sink.watermark(token);
      marked_.push_back(index);
    }
    table.round = std::max(table.round, arrival.round);
  }

  Server& server_;
  Rounds& rounds_;
  Places places_;  // As of the last parcel that was handed over.
  std::vector<Table> tables_;
  std::vector<std::size_t> marked_;  // Tables whose watermarks are delivered but not confirmed.
  std::chrono::steady_clock::time_point aged_at_;
  Parcels parcels_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<ChangeStream> open_change_stream(Server& server, Rounds& rounds,
                                                 const std::vector<TableName>& tables,
                                                 const Position& from, Stop stop) {
  Places saved = to_places(from);
  server.lease(stop);  // A server that is down fails this call, not a later one.
  return std::make_unique<ObserveStream>(server, rounds, tables, std::move(saved));
}

}  // namespace rowtide::singlestore
