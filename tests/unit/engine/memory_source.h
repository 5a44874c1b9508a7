#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "sdk/source.h"

namespace rowtide {

using MemoryTable = std::map<std::string, std::string>;

// A source with one table, t(id, v), and a log. It lets the engine's threads run under sanitizers.
// A table of any other name has the same rows, and changes in the same transactions.
class MemorySource : public Source, public SourceCatalog, public ChangeLog, public TableReader {
 public:
  struct Database {
    struct Logged {
      std::string key;  // Empty for a watermark.
      std::optional<std::string> value;
    };

    // An absent value deletes.
    void put(const std::string& key, const std::optional<std::string>& value) {
      const std::lock_guard lock(mutex);
      log.push_back({key, value});
      rows.erase(key);
      if (value) rows[key] = *value;
    }

    std::mutex mutex;
    MemoryTable rows;
    std::vector<Logged> log;
    std::size_t oldest_kept = 0;   // The log before it is lost.
    bool has_passing_gap = false;  // The next read meets one, as on another server.
  };

  explicit MemorySource(Database& database) : database_(database) {}

  std::vector<Check> check_connection(Stop) override { return {}; }
  std::vector<Check> check(const SourceNeeds&, Stop) override { return {}; }
  SourceTraits traits() const override { return {.default_schema = "main"}; }
  DatabaseIdentity identify(Stop) override { return {}; }
  SourceCatalog& catalog() override { return *this; }
  ChangeLog& log() override { return *this; }
  TableReader& reader() override { return *this; }
  LogStatus status(Stop) override { return {}; }
  std::vector<TableName> list_tables(Stop) override { return {{"main", "t"}}; }
  bool publish(std::span<const TableName>, const std::set<TableName>&, Stop) override {
    return true;
  }
  void wait_for_writers(const TableName&, const WaitReporter&, Stop) override {}

  std::vector<TableSchema> describe(std::span<const TableName> names, Stop) override {
    std::vector<TableSchema> schemas;
    for (const TableName& name : names) {
      schemas.push_back(
          {.name = name,
           .columns = {{.id = 1, .name = "id", .nullable = false}, {.id = 2, .name = "v"}},
           .key = {"id"},
           .unique_keys = {{"id"}}});
    }
    return schemas;
  }

  LogHold attach(const LogHold&, const WaitReporter&, Stop) override {
    const std::lock_guard lock(database_.mutex);
    return {.reached = Position{std::to_string(database_.log.size())}};
  }

  void emit_watermark(const TableName&, const std::string& token, Stop) override {
    const std::lock_guard lock(database_.mutex);
    database_.log.push_back({"", token});
  }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop) override {
    return std::make_unique<Stream>(database_, std::stoul(from.encoded), tables.size());
  }

  std::unique_ptr<Snapshot> open_snapshot(Consistency, Stop) override {
    return std::make_unique<Chunks>(database_);
  }

  void lookup(const Selection& selection, const Rows& keys, std::span<const std::uint64_t>,
              BatchLimit, const RowSink& sink, Stop) override {
    for (const Row key : keys) {
      select(
          database_, selection, [&](const std::string& id) { return id == key[0].value(); }, sink);
    }
  }

 private:
  static void select(Database& database, const Selection& selection, const auto& wanted,
                     const RowSink& sink) {
    Rows rows(selection.columns.size());
    std::unique_lock lock(database.mutex);
    for (const auto& [id, value] : database.rows) {
      if (!wanted(id)) continue;
      for (const Column& column : selection.columns)
        rows.push_copy(Cell(column.id == 1 ? id : value));
    }
    lock.unlock();
    if (!rows.empty()) sink(std::move(rows));
  }

  class Stream final : public ChangeStream {
   public:
    Stream(Database& database, std::size_t next, std::size_t tables)
        : database_(database), next_(next), tables_(tables) {}

    bool read(ChangeSink& sink, std::chrono::milliseconds, Stop stop) override {
      sleep_for(std::chrono::milliseconds(1), stop);
      const std::lock_guard lock(database_.mutex);
      if (next_ < database_.oldest_kept || std::exchange(database_.has_passing_gap, false)) {
        throw Gap(Problem{.summary = "The log is lost."});
      }
      for (; next_ < database_.log.size(); ++next_) {
        const auto& [key, value] = database_.log[next_];
        if (!key.empty() && tables_ == 0) continue;
        sink.begin({next_});
        if (key.empty()) sink.watermark(value.value_or(""));
        for (std::size_t table = 0; table < tables_ && !key.empty(); ++table) {
          const std::array row{Cell(key), value ? Cell(*value) : Cell::unchanged()};
          sink.change(
              table, layout_,
              value ? Change{Operation::update, {}, row} : Change{Operation::remove, row, {}});
        }
        sink.commit();
      }
      return false;
    }

    Position position() const override { return {std::to_string(next_)}; }
    void confirm(const Position&, Stop) override {}

   private:
    Database& database_;
    std::size_t next_;
    std::size_t tables_;
    std::shared_ptr<const Layout> layout_ =
        std::make_shared<const Layout>(Layout{{"id", "", true}, {"v", "", false}});
  };

  // One chunk for each last digit.
  class Chunks final : public Snapshot {
   public:
    explicit Chunks(Database& database) : database_(database) {}

    std::vector<std::string> split(const TableName&, Stop) override {
      return {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
    }
    void read(const Selection& selection, const std::string& chunk, BatchLimit, const RowSink& sink,
              Stop) override {
      select(
          database_, selection, [&](const std::string& id) { return id.ends_with(chunk); }, sink);
    }
    Rows duplicate_keys(const Selection&, std::size_t, Stop) override { return {}; }

   private:
    Database& database_;
  };

  Database& database_;
};

}  // namespace rowtide
