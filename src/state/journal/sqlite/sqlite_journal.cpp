#include "state/journal/sqlite/sqlite_journal.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/mutex.h"
#include "base/problem.h"
#include "base/random_id.h"
#include "clients/sqlite/database.h"

namespace rowtide {
namespace {

constexpr std::array journal_migrations{R"(
  CREATE TABLE tail (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    history TEXT NOT NULL,
    position BLOB NOT NULL,
    unfinished INTEGER NOT NULL);
  CREATE TABLE trimmed (stream TEXT PRIMARY KEY, before INTEGER NOT NULL);
  CREATE TABLE entries (
    stream TEXT NOT NULL,
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    entry BLOB NOT NULL,
    UNIQUE (stream, offset));
)",
                                        // Only raises the version, for redacted layouts.
                                        "", R"(
  ALTER TABLE tail ADD COLUMN horizon INTEGER NOT NULL DEFAULT 0;
  UPDATE tail SET horizon = 1 - unfinished;
)"};
constexpr sqlite::Format journal_format{
    "journal", journal_migrations,
    "Check the disk. Rowtide empties the journal, and resyncs the tables.",
    [](const Problem& problem) { throw JournalDamaged(problem); }};

// Free pages are kept for reuse up to this many, and beyond it given back to the file system.
constexpr std::uint64_t spare_pages = 1024;

// One transaction trims about this much, so that capture is not held up for long.
constexpr std::uint64_t bytes_per_trim = std::uint64_t{32} << 20;

// Wiping writes every entry anew, and holds up capture meanwhile.
constexpr std::uint64_t most_bytes_to_wipe = std::uint64_t{32} << 20;

std::uint64_t checksum(std::string_view entry) { return XXH3_64bits(entry.data(), entry.size()); }

class SqliteJournal final : public Journal {
 public:
  explicit SqliteJournal(const std::filesystem::path& file)
      : writer_(file, journal_format), reader_(file, journal_format) {
    for (auto row = writer_.query("SELECT history, position, unfinished, horizon FROM tail");
         row.next();) {
      summary_.history = row.bytes(0);
      summary_.tail = Tail{{std::string(row.bytes(1))}, row.number(2) != 0, row.number(3)};
    }
    for (auto row = writer_.query("SELECT stream, before FROM trimmed"); row.next();) {
      summary_.ranges[std::string(row.bytes(0))] = {row.number(1), row.number(1)};
    }
    for (auto row = writer_.query(
             "SELECT stream, max(offset) + 1, sum(length(entry)) FROM entries GROUP BY stream");
         row.next();) {
      summary_.ranges[std::string(row.bytes(0))].end = row.number(1);
      summary_.bytes += row.number(2);
    }
  }

  std::string history() const override {
    const Lock lock(summary_mutex_);
    return summary_.history;
  }

  std::optional<Tail> tail() const override {
    const Lock lock(summary_mutex_);
    return summary_.tail;
  }

  std::vector<std::string> streams() const override {
    const Lock lock(summary_mutex_);
    std::vector<std::string> names;
    for (const auto& [name, offsets] : summary_.ranges) names.push_back(name);
    return names;
  }

  Range range(std::string_view stream) const override {
    const Lock lock(summary_mutex_);
    const auto found = summary_.ranges.find(stream);
    return found == summary_.ranges.end() ? Range{} : found->second;
  }

  std::uint64_t size() const override {
    const Lock lock(summary_mutex_);
    return summary_.bytes;
  }

  std::uint64_t size(std::string_view stream, Offset from) override {
    const Lock reading(reader_mutex_);
    return bytes_between(reader_, stream, from, range(stream).end);
  }

  void restart(const Position& position) override {
    const Lock writing(writer_mutex_);
    reset_if_damaged();
    begin_history({.position = position, .horizon = horizon() + 1});
  }

  void append(std::span<const Append> entries, const Tail& new_tail) override {
    const Lock writing(writer_mutex_);
    reset_if_damaged();
    std::map<std::string_view, Offset> ends;
    std::uint64_t bytes = 0;
    commit([&]() REQUIRES(writer_mutex_) {
      for (const auto& [stream, entry] : entries) {
        Offset& end = ends.try_emplace(stream, range(stream).end).first->second;
        writer_.run("INSERT INTO entries VALUES (?, ?, ?, ?)", stream, end++, checksum(entry),
                    sqlite::Blob{entry});
        bytes += entry.size();
      }
      writer_.run("UPDATE tail SET position = ?, unfinished = ?, horizon = ?",
                  sqlite::Blob{new_tail.position.encoded}, std::uint64_t{new_tail.unfinished},
                  new_tail.horizon);
    });
    const Lock lock(summary_mutex_);
    for (const auto& [stream, end] : ends) summary_.ranges[std::string(stream)].end = end;
    summary_.tail = new_tail;
    summary_.bytes += bytes;
  }

  void read(std::string_view stream, Offset from, const Visitor& visit) override {
    const Offset end = range(stream).end;
    const Lock reading(reader_mutex_);
    auto row = reader_.query(
        "SELECT offset, checksum, entry FROM entries WHERE stream = ? AND offset >= ? "
        "ORDER BY offset",
        stream, from);
    for (Offset offset = from; offset < end; ++offset) {
      if (!row.next() || row.number(0) != offset || row.number(1) != checksum(row.bytes(2))) {
        throw JournalDamaged(
            {.code = "journal.damaged",
             .summary = fmt::format("The journal has lost changes of {}.", stream),
             .cause = fmt::format("Entry {} is missing or fails its checksum.", offset),
             .fix = "Check the disk that holds the state folder."});
      }
      if (!visit(row.bytes(2))) return;
    }
  }

  void trim(const Floors& floors) override {
    for (auto next = floors.begin(); next != floors.end();) next = trim_some(next, floors.end());
    while (shrink()) {
    }
  }

  bool wipe_trimmed() override {
    const Lock writing(writer_mutex_);
    reset_if_damaged();
    if (size() > most_bytes_to_wipe) return false;
    const Lock reading(reader_mutex_);
    return writer_.wipe_deleted();
  }

 private:
  using Floor = Floors::const_iterator;

  // Trims streams from `next` on in one transaction. Returns the first that it has left.
  Floor trim_some(Floor next, Floor end) {
    const Lock writing(writer_mutex_);
    reset_if_damaged();
    const auto new_first = [this](const Floors::value_type& floor) -> std::optional<Offset> {
      const Range held = range(floor.first);
      const Offset first = std::min(floor.second, held.end);
      return first > held.first ? std::optional(first) : std::nullopt;
    };
    next = std::find_if(next, end, new_first);
    if (next == end) return end;

    std::vector<std::pair<std::string_view, Offset>> firsts;
    std::uint64_t bytes = 0;
    commit([&]() REQUIRES(writer_mutex_) {
      for (; next != end && bytes < bytes_per_trim; ++next) {
        const std::optional<Offset> first = new_first(*next);
        if (!first) continue;
        const std::string_view stream = next->first;
        bytes += bytes_between(writer_, stream, 0, *first);
        writer_.run("DELETE FROM entries WHERE stream = ? AND offset < ?", stream, *first);
        writer_.run("REPLACE INTO trimmed VALUES (?, ?)", stream, *first);
        firsts.emplace_back(stream, *first);
      }
    });
    const Lock lock(summary_mutex_);
    for (const auto& [stream, first] : firsts) summary_.ranges.find(stream)->second.first = first;
    summary_.bytes -= bytes;
    return next;
  }

  // Gives some free pages back to the file system, and returns whether it did. That moves entries
  // which lie behind them, so it waits until a backlog has mostly drained.
  bool shrink() {
    const Lock writing(writer_mutex_);
    reset_if_damaged();
    if (size() > bytes_per_trim || free_pages() <= spare_pages) return false;
    const std::uint64_t before = free_pages();
    commit([&]() REQUIRES(writer_mutex_) { writer_.run("PRAGMA incremental_vacuum(4096)"); });
    // The file is cut only by a checkpoint.
    writer_.run("PRAGMA wal_checkpoint(PASSIVE)");
    return free_pages() < before;
  }

  // The file's totals, kept in memory so that reading them never waits for the disk.
  struct Summary {
    std::string history;
    std::optional<Tail> tail;
    std::map<std::string, Range, std::less<>> ranges;
    std::uint64_t bytes = 0;
  };

  void reset_if_damaged() REQUIRES(writer_mutex_) {
    if (!is_damaged_) return;
    const Lock reading(reader_mutex_);
    writer_.reset();
    if (const std::optional<Tail> at = tail()) begin_history(*at);
    is_damaged_ = false;
  }

  void commit(const std::function<void()>& work) REQUIRES(writer_mutex_) {
    try {
      writer_.transaction(work);
    } catch (const JournalDamaged&) {
      is_damaged_ = true;
      throw;
    }
  }

  void begin_history(const Tail& at) REQUIRES(writer_mutex_) {
    Lock lock(summary_mutex_);
    Summary fresh{.history = random_id(), .tail = at, .ranges = summary_.ranges};
    lock.unlock();
    commit([&]() REQUIRES(writer_mutex_) {
      writer_.run("DELETE FROM entries");
      for (auto& [stream, offsets] : fresh.ranges) {
        offsets.first = offsets.end;
        writer_.run("REPLACE INTO trimmed VALUES (?, ?)", stream, offsets.end);
      }
      writer_.run("REPLACE INTO tail VALUES (1, ?, ?, ?, ?)", fresh.history,
                  sqlite::Blob{at.position.encoded}, std::uint64_t{at.unfinished}, at.horizon);
    });
    lock.lock();
    summary_ = std::move(fresh);
  }

  static std::uint64_t bytes_between(sqlite::Database& database, std::string_view stream,
                                     Offset first, Offset end) {
    auto row = database.query(
        "SELECT sum(length(entry)) FROM entries WHERE stream = ? AND offset >= ? AND offset < ?",
        stream, first, end);
    row.next();
    return row.number(0);
  }

  std::uint64_t free_pages() REQUIRES(writer_mutex_) {
    auto row = writer_.query("PRAGMA freelist_count");
    row.next();
    return row.number(0);
  }

  // Two connections, so that lanes read while capture waits for its fsync.
  Mutex writer_mutex_;
  sqlite::Database writer_ GUARDED_BY(writer_mutex_);
  bool is_damaged_ GUARDED_BY(writer_mutex_) = false;
  Mutex reader_mutex_;
  sqlite::Database reader_ GUARDED_BY(reader_mutex_);

  mutable Mutex summary_mutex_;
  Summary summary_ GUARDED_BY(summary_mutex_);  // Changed only with writer_mutex_ held too.
};

}  // namespace

std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file) {
  return std::make_unique<SqliteJournal>(file);
}

}  // namespace rowtide
