#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "engine/lane/journal_consumer.h"
#include "engine/lane/open_table.h"
#include "engine/mirror/key_join.h"
#include "engine/verify/write_log.h"

namespace rowtide {

// Finds the target's rows that the source no longer has, which a copy alone would leave behind,
// while both tables may be changing. It runs on the thread that applies the entity's changes.
class Sweeper {
 public:
  // The table was truncated meanwhile, so what was scanned says nothing any more.
  class Outdated : public std::exception {};

  // Scans both tables, and has `log` apply the changes that come meanwhile.
  // With `regions`, it need look nowhere else, and does not where the target can tell them apart.
  // Throws StaleChunks.
  Sweeper(OpenTable& table, Sweep sweep, JournalConsumer& log, Stop stop,
          std::span<const Bounds> regions = {});

  std::uint64_t target_rows() const { return join_->target_rows(); }

  // Each goes through the rows that the sweep would delete, returns their number, and throws
  // Outdated. They are counted, deleted, or listed as foreign rows.
  std::uint64_t count(Stop stop);
  std::uint64_t erase(Stop stop);
  std::uint64_t keep(Stop stop);

 private:
  std::uint64_t visit(KeyJoin::Extras which, const KeyJoin::Visitor& visitor, Stop stop);
  bool spares_foreign_rows() const;
  KeyJoin::Extras extras() const;

  OpenTable& table_;
  const Sweep sweep_;
  const bool is_partial_;
  JournalConsumer& log_;
  std::shared_ptr<WriteLog> writes_;
  std::optional<KeyJoin> join_;
};

// Lists the foreign rows of a table that is met for the first time, before anything is written to
// it. If `patience` runs out first, whose rows they are stays unknown.
void take_census(OpenTable& table, std::optional<std::chrono::milliseconds> patience, Stop stop);

}  // namespace rowtide
