#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "engine/mirror/key_join.h"
#include "engine/safety/ownership.h"
#include "engine/safety/recognition.h"

// What a step would do to a target table's rows, counted and put in words. An entity's questions
// and the warnings of `check` and `plan` both come from here, so that they agree.

namespace rowtide {

struct RowCounts {
  std::uint64_t source = 0;  // That pass the filter.
  std::uint64_t target = 0;
  std::uint64_t overwritten = 0;  // Of the target's rows, by a copy.
  std::uint64_t deletable = 0;    // Of the others, by an automatic sweep.

  std::uint64_t kept() const { return target - overwritten - deletable; }
};

// Counts by scanning the keys of both tables, and changes nothing.
class RowCounter {
 public:
  // Each scan gets `patience`, after which the words do without figures.
  RowCounter(std::filesystem::path scratch, std::chrono::milliseconds patience)
      : scratch_(std::move(scratch)), patience_(patience) {}

  // Nothing if it takes too long, or the tables cannot be read as the plan has them.
  std::optional<RowCounts> count(const Entity& entity, const TablePlan& table_plan,
                                 const Ownership& ownership, Sweep sweep, Stop stop) const;

 private:
  std::filesystem::path scratch_;
  std::chrono::milliseconds patience_;
};

// Why an automatic sweep of that many rows needs approval, or nothing if it does not.
std::string why_sweep_waits(const Entity& entity, Sweep sweep, Ownership::State ownership,
                            std::uint64_t deleted, std::uint64_t target_rows);

// "1 row" or "7 rows".
std::string rows_in_words(std::uint64_t count);
// As a noun: public.orders on mirror.
std::string table_in_words(const Entity& entity);

// The questions. `counts` are absent where they could not be had.
Problem database_question(const Entity& entity, const Databases& earlier, const Ends& ends,
                          const std::optional<RowCounts>& counts, bool deletes);
Problem replacement_question(const Entity& entity, const TablePlan& table_plan,
                             const std::optional<RowCounts>& counts);
Problem clearing_question(const Entity& entity, std::span<const std::string> columns,
                          const std::optional<RowCounts>& counts);
Problem sweep_question(const Entity& entity, const EntityRecord& record, std::uint64_t deleted,
                       std::uint64_t target_rows, const std::string& why_it_waits);

}  // namespace rowtide
