#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/entity.h"
#include "engine/safety/approval.h"
#include "engine/schema/cure.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// The one owner of an entity's record. Every way in which the record can change is a method here.
//
//              begin_copy            finish_copy            finish_sweep
//   starting ─────────────► copying ─────────────► sweeping ─────────────► following
//      ▲  │                  ▲   └───────── finish_copy, with no sweep owed ─────▲│
//      │  └──────────────────┼───────────── skip_copy ───────────────────────────┘│
//      │                     └───────────── start_over or resend, keeping its place
//      └─────────────────────────────────── start_over, giving up its place ──────┘
//
// A transition is saved before it takes effect, so one that throws has changed nothing, just as a
// crash at that point would leave it. The exceptions are named stage_...(): they change the record
// in memory, and are saved with the next transition because they must not be saved without it.
// One thread at a time, except for finish_chunk().
class EntityState {
 public:
  using Phase = EntityRecord::Phase;

  EntityState(Store& store, EntityRecord record) : store_(store), record_(std::move(record)) {}

  const EntityRecord& record() const { return record_; }
  const EntityRecord* operator->() const { return &record_; }

  // Whether the copy writes over rows of an earlier one.
  bool is_resync() const { return !record_.resync_reason.empty() && !record_.is_first_copy; }
  bool owes_mend() const;
  // The next entry to write. It is past the checkpoint while a target transaction is open.
  Offset position() const { return record_.checkpoint + uncommitted_; }
  // Whether the entry at position() can be taken at its word. See distrust_until().
  bool trusts_log() const { return position() >= record_.unsettled_until; }
  bool distrusts_until_caught_up() const { return record_.unsettled_until == until_caught_up; }

  // ── Starting, and starting again

  // Saves a record that was taken over from the entity's earlier id.
  void adopt();
  // Carries out a user's request to begin again, other than a resync. With `keeps_place` the table
  // is refilled, and the deletes that wait in the journal are still applied.
  void restart(const std::string& request, bool keeps_place);
  void stage_restart_request(const std::string& request) { stage(record_.order, request); }
  // Has the table copied again, and swept if the cure says so. `rules` is their present
  // fingerprint.
  void start_over(const Cure& cure, const std::string& rules);
  // Has the rows sent again as events, once the checkpoint has passed `applied` more entries. The
  // entity keeps its place, because no sweep could make good a delete that consumers have missed.
  void resend(const std::string& reason, std::size_t applied = 0);
  // Goes back to `starting`. With a `reason`, the next copy is a resync.
  void give_up_place(const std::string& reason = "");
  // The checkpoint belongs to no history of the journal, so the lane will find a gap.
  void forget_history();

  // ── Copying

  // Takes a place in the journal, from which changes will make good whatever the copy misses.
  void stage_place(std::string history, Offset checkpoint);
  void stage_checkpoint(Offset checkpoint) { stage(record_.checkpoint, checkpoint); }
  // Says what kind of copy is coming. `reason` is empty for one that is no resync.
  void stage_copy(bool is_first_copy, Sweep sweep, std::string reason);
  // For a copy that keeps its place: the entries before `end` are older than what it will bring.
  void stage_refill(Offset end);
  // `edits` is the table's TableSchema::edits.
  void skip_copy(std::string history, std::string edits);
  // The table is split into chunks only once its copy has a turn.
  void await_copy();
  // A load replaces the table with a snapshot that has all the entries before `checkpoint`. The
  // next two are as in split_event_copy(), and `edits` is from before the snapshot.
  void begin_load(Offset checkpoint, std::string saw, Offset end, std::string edits);
  // The chunks cover the whole table, and replace any that were left.
  void begin_copy(std::span<const std::string> chunks, bool target_was_empty);
  // A first copy as events has no chunks until it has opened the one snapshot that it shows.
  void begin_event_copy();
  bool is_first_event_copy() const { return record_.copy_overlaps_until == until_caught_up; }
  // For a first copy, `saw` is the snapshot's Moment::visible, and `end` the journal's end after
  // it.
  void split_event_copy(std::span<const std::string> chunks, std::string saw, Offset end);
  void forget_chunks();
  void finish_chunk(const std::string& chunk) const;
  // Goes on to sweep if `can_sweep` and one is owed, and otherwise to follow.
  void finish_copy(Offset patches_from, bool can_sweep);
  void finish_sweep();
  // A copy that follows no changes is about to write. Nothing captures deletes from here on, so if
  // the entity later follows, it must begin with a resync unless the table had others' rows.
  void begin_copy_alone(bool target_was_empty);

  // ── Following

  void advance(Offset checkpoint);
  // These entries have been written in the target transaction that is open.
  void note_written(std::size_t entries) { uncommitted_ += entries; }
  // That transaction has ended. If it committed, the caller has saved checkpoint_to_save().
  void end_transaction(bool has_committed);
  Checkpoint checkpoint_to_save() const { return {&store_, record_.id, position()}; }
  Store& store() const { return store_; }
  // See EntityRecord::is_apart.
  void set_apart(bool is_apart);
  // Entries before `end` only tell which keys changed, and the lane looks those rows up. That is
  // needed where they may have an older layout, be older than a copy, or be on the target already.
  void distrust_until(Offset end);
  // The same for all that the source has committed so far, which capture may have yet to read.
  void distrust_until_caught_up();
  // The target may lack a change that an earlier entry had, so rows can no longer be patched.
  void stop_patching();
  // Applies the entries from `checkpoint` once more, because an older write may have landed late.
  void replay_from(Offset checkpoint);
  // For a two-way sync. See EntityRecord::sent_until and `crossed`.
  void note_sent(Offset end);
  void note_crossed(std::vector<std::uint64_t> digests);
  void stage_nothing_sent() { stage(record_.sent_until, Offset{0}); }

  // ── Schema changes

  // The target is about to be altered towards this definition of the source table. `interim` is the
  // schema to go by if that is cut short, and is absent where a person will do the altering.
  void begin_altering(const std::string& definition, const Shared<SavedSchema>& interim);
  void finish_altering(SavedSchema schema, const Mend& mend, bool distrusts_log);
  // Ends SavedSchema::doubts_key, once the entries that it concerns have been applied.
  void settle_key_doubt();

  // ── Mending parts of the table

  void owe_mend(const Mend& mend);
  // With no chunks, the unread parts are empty and need no copy.
  void split_mend(std::span<const std::string> chunks);
  void forget_mend_chunks();
  void begin_mend_copy();
  void finish_mend_copy(Offset patches_from);
  // Each takes the first `regions` off its list in the Mend.
  void finish_keeping(std::size_t regions);
  void finish_vacating(std::size_t regions);
  // The same, where deleting needs approval: a sweep of the whole table takes over, and asks.
  void vacate_by_sweep(std::size_t regions);

  // ── Approvals, databases and hidden columns

  // Replaces any earlier question about the same step.
  void ask(Approval question);
  void stage_approval(Approval answered);
  void withdraw_question(Approval::Step step);
  // Returns the questions that took the answer. See give_consent().
  std::optional<Problem> answer(Consent consent);
  // Another target means another table. Another source means a resync.
  void move_to_databases(const Databases& databases, bool is_other_source, bool is_other_target);
  void stage_databases(Databases databases) {
    stage(record_.databases, std::optional(std::move(databases)));
  }
  // Migrates a record of the first release, which did not name its databases.
  void begin_recording_databases(bool owes_sweep);
  // Sets the columns that are written as NULL. With a `reason`, a copy must overwrite every row.
  void stage_clearing(std::vector<std::string> columns, const std::string& reason = "");
  void finish_clearing();

 private:
  // Stands for the journal's end as it will be once capture has read all that is committed now.
  static constexpr Offset until_caught_up = UINT64_MAX;

  template <typename Field>
  void stage(Field& field, Field value) {
    has_staged_ |= field != value;
    field = std::move(value);
  }

  // Writes nothing if the store has the same record, as it does when most lanes open.
  void save(const auto& change);
  // The same, at a failpoint of that name.
  void save(std::string_view failpoint, const auto& change);

  Store& store_;
  EntityRecord record_;
  bool has_staged_ = false;
  Offset uncommitted_ = 0;
};

// The record of an entity that has never run.
EntityRecord blank_record(const Entity& entity);

// The history of the journal in which the entity's table has every change before its checkpoint.
// Empty while it owes a copy, a sweep or a mend.
std::string complete_history(const EntityRecord& record);

// The reason of the resync with which a table that was only copied begins to follow changes.
inline constexpr const char* copied_alone = "it was copied alone, with no changes captured";

}  // namespace rowtide
