#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "base/problem.h"
#include "base/shared.h"
#include "config/pipeline.h"
#include "model/change.h"
#include "model/table_name.h"

namespace rowtide {

// The age of the oldest source commit that the target lacks. Absent if that is unknown.
using Lag = std::optional<std::chrono::milliseconds>;

// From this lag on, an entity counts as behind.
inline constexpr std::chrono::seconds worrying_lag{30};

// Why an entity needs a look, whatever its state. The most pressing is last.
enum class Attention : std::uint8_t {
  none,
  lag_unknown,  // It is active, but for some seconds nothing has shown that it keeps up.
  behind,
  stalled,  // It is copying, but has written no row for as long as worrying_lag.
  waiting,
  quarantine,
  schema_change,
  approval,
  error,
};

inline constexpr auto attention_names =
    std::to_array<std::string_view>({"", "lag_unknown", "behind", "stalled", "waiting",
                                     "quarantine", "schema_change", "approval", "error"});

inline std::string_view to_string(Attention attention) {
  return attention_names.at(static_cast<std::size_t>(attention));
}

struct EntityStatus {
  enum class State : std::uint8_t { hold, copying, active, error };

  TableName table;
  std::string target;
  TableName to;

  State state = State::hold;
  Hold reason = Hold::added;  // Counts only while the state is `hold`.
  Shared<Problem> problem;
  std::vector<Problem> warnings;
  Shared<Problem> wait;  // What it is waiting for on the source. Users see it as a warning.
  Attention attention = Attention::none;
  std::string resync_reason;
  // Whether its table shows the same moment of the source as the others of its group. Absent if it
  // belongs to none.
  std::optional<bool> is_in_step;
  std::uint64_t quarantined = 0;
  // See complete_history(). The lag follows from the journal only while that has this history.
  std::string history;
  Lag lag;
  std::chrono::milliseconds least_interval{};  // Its target's, which is a lag that the user chose.
  std::uint64_t rows_expected = 0;          // An estimate of `rows_copied` at the end of the copy.
  std::optional<std::uint64_t> checkpoint;  // Absent while it has no place in the journal.
  std::uint64_t backlog = 0;                // The journal's entries that it has yet to apply.
  std::optional<std::uint64_t> changes_to_apply;  // In those entries, once they are counted.
  std::string schema_change;                      // The last that it followed, in words.

  // Tells one lane of the entity from the next. The counts below start again from zero when it
  // changes.
  std::uint64_t lane = 0;
  std::uint64_t schema_changes = 0;
  std::uint64_t rows_copied = 0;
  std::uint64_t changes_applied = 0;
  std::uint64_t conflicts = 0;  // Rows that both sides of a two-way sync changed at once.
  std::map<std::string, std::uint64_t> adjusted;  // Uses of `if_unfit`, by target column.
};

inline std::string_view to_string(EntityStatus::State state) {
  constexpr auto names = std::to_array<std::string_view>({"hold", "copying", "active", "error"});
  return names.at(static_cast<std::size_t>(state));
}

// Whether it is on hold with nothing left to do, as when it is paused or copied.
bool is_at_rest(const EntityStatus& status);
// As far as one status shows it, which leaves out `lag_unknown` and `stalled`.
Attention attention_of(const EntityStatus& status);
// Puts it in error for a problem of more than itself, unless it is on hold or has one of its own.
void show_pipeline_problem(const Problem& problem, EntityStatus& status);

struct PipelineStatus {
  std::optional<Problem> problem;  // Why changes are not arriving.
  std::optional<Problem> wait;     // What capture is waiting for before it can begin.
  std::uint64_t journal_bytes = 0;
  std::uint64_t journal_limit = 0;
  std::optional<std::uint64_t> slot_bytes;  // See LogStatus::held_bytes.
  std::optional<Position> position;         // The journal's, from before `entities` were read.
  std::vector<EntityStatus> entities;
};

// An entity's status, written by its threads and read by others.
class SharedStatus {
 public:
  explicit SharedStatus(EntityStatus initial) : status_(std::move(initial)) {}

  EntityStatus read() const {
    const Lock lock(mutex_);
    return status_;
  }

  void update(const auto& change) {
    const Lock lock(mutex_);
    change(status_);
  }

 private:
  mutable Mutex mutex_;
  EntityStatus status_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
