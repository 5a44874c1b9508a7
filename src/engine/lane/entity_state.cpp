#include "engine/lane/entity_state.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/safety/recognition.h"
#include "engine/schema/mend.h"

namespace rowtide {
namespace {

using Phase = EntityRecord::Phase;

void refill(EntityRecord& record, const std::string& reason) {
  record.phase = Phase::copying;
  record.chunk_count = 0;
  record.resync_reason = reason;
}

void begin_following(EntityRecord& record) {
  record.phase = Phase::following;
  record.sweep = Sweep::none;
  drop_approval(record, Approval::Step::sweep);
  drop_approval(record, Approval::Step::change_database);
}

void drop_first(std::vector<Bounds>& regions, std::size_t count) {
  regions.erase(regions.begin(), regions.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace

EntityRecord blank_record(const Entity& entity) {
  return {.id = entity.id, .target = entity.config.target, .table = entity.config.table};
}

void EntityState::save(const auto& change) {
  EntityRecord next = record_;
  change(next);
  if (has_staged_ || !record_.shape || next != record_) store_.save_entity(next);
  has_staged_ = false;
  record_ = std::move(next);
}

void EntityState::save(std::string_view failpoint, const auto& change) {
  const std::string id = record_.id;
  failpoint::around(failpoint, id, [&] { save(change); });
}

std::string complete_history(const EntityRecord& record) {
  const bool is_complete = record.phase == EntityRecord::Phase::following && record.mend.empty();
  return is_complete ? record.history : "";
}

bool EntityState::owes_mend() const {
  return !record_.mend.empty() &&
         (record_.phase == Phase::following || record_.phase == Phase::sweeping);
}

void EntityState::adopt() { store_.save_entity(record_); }

void EntityState::restart(const std::string& request, bool keeps_place) {
  save([&](EntityRecord& next) {
    next.order = request;
    if (keeps_place && next.phase != Phase::starting) return refill(next, "");
    next.phase = Phase::starting;
    next.resync_reason.clear();
  });
}

void EntityState::start_over(const Cure& cure, const std::string& rules) {
  save("resync", [&](EntityRecord& next) {
    // A user who asked for a resync did not ask for what a later edit would have it delete.
    const bool is_edited = next.shape && next.shape->rules_fingerprint != rules;
    if (is_edited) next.sweep = std::min(next.sweep, Sweep::missed);
    next.sweep = wider(next.sweep, cure.sweep);
    next.is_first_copy = false;
    drop_approval(next, Approval::Step::sweep);
    if (next.phase != Phase::starting && cure.keeps_place()) return refill(next, cure.reason);
    next.phase = Phase::starting;
    next.resync_reason = cure.reason;
  });
}

void EntityState::resend(const std::string& reason, std::size_t applied) {
  save("resync", [&](EntityRecord& next) {
    next.checkpoint += applied;
    refill(next, reason);
  });
  log::warn(record_.id, {.code = "entity.resync",
                         .summary = "Its rows are being sent again (resync).",
                         .cause = reason});
}

void EntityState::give_up_place(const std::string& reason) {
  save([&](EntityRecord& next) {
    next.phase = Phase::starting;
    if (!reason.empty()) next.resync_reason = reason;
  });
}

void EntityState::forget_history() {
  save([](EntityRecord& next) { next.history.clear(); });
}

void EntityState::stage_place(std::string history, Offset checkpoint) {
  // The deletes that were waiting at its earlier place will never be applied.
  if (is_resync() && record_.sweep <= Sweep::filtered) record_.sweep = Sweep::missed;
  has_staged_ = true;
  record_.history = std::move(history);
  record_.checkpoint = checkpoint;
  record_.unsettled_until = 0;
  record_.copy_overlaps_until = 0;
  record_.patches_from = EntityRecord::never;
}

void EntityState::stage_copy(bool is_first_copy, Sweep sweep, std::string reason) {
  has_staged_ = true;
  record_.is_first_copy = is_first_copy;
  record_.sweep = sweep;
  record_.resync_reason = std::move(reason);
}

void EntityState::stage_refill(Offset end) {
  has_staged_ = true;
  record_.unsettled_until = end;
  record_.patches_from = EntityRecord::never;
}

void EntityState::skip_copy(std::string history, std::string edits) {
  save("phase", [&](EntityRecord& next) {
    next.history = std::move(history);
    next.loaded_edits = std::move(edits);
    begin_following(next);
  });
}

void EntityState::begin_copy(std::span<const std::string> chunks, bool target_was_empty) {
  store_.save_chunks(record_.id, chunks);
  save("phase", [&](EntityRecord& next) {
    next.phase = Phase::copying;
    next.chunk_count = chunks.size();
    next.target_was_empty = target_was_empty;
    next.mend.unread.clear();
    next.mend.is_split = false;
  });
}

void EntityState::await_copy() {
  save("phase", [](EntityRecord& next) {
    refill(next, next.resync_reason);
    next.target_was_empty = false;
  });
}

void EntityState::begin_load(Offset checkpoint, std::string saw, Offset end, std::string edits) {
  save([&](EntityRecord& next) {
    next.checkpoint = checkpoint;
    next.unsettled_until = 0;
    next.mend = {};
    next.chunk_count = 0;
    next.copy_saw = std::move(saw);
    next.copy_overlaps_until = end;
    next.loaded_edits = std::move(edits);
  });
}

void EntityState::begin_event_copy() {
  save("phase", [](EntityRecord& next) {
    next.phase = Phase::copying;
    next.chunk_count = 0;
    next.copy_overlaps_until = until_caught_up;
    next.copy_saw.clear();
  });
}

void EntityState::split_event_copy(std::span<const std::string> chunks, std::string saw,
                                   Offset end) {
  store_.save_chunks(record_.id, chunks);
  save([&](EntityRecord& next) {
    next.chunk_count = chunks.size();
    next.mend = {};
    if (!is_first_event_copy()) return;
    next.copy_saw = std::move(saw);
    next.copy_overlaps_until = end;
  });
}

void EntityState::forget_chunks() {
  save([](EntityRecord& next) { next.chunk_count = 0; });
}

void EntityState::finish_chunk(const std::string& chunk) const {
  failpoint::around("chunk_done", record_.id, [&] { store_.finish_chunk(record_.id, chunk); });
}

void EntityState::finish_copy(Offset patches_from, bool can_sweep) {
  save("phase", [&](EntityRecord& next) {
    next.patches_from = patches_from;
    next.is_apart = true;
    next.phase = Phase::sweeping;
    if (!can_sweep || next.sweep == Sweep::none || next.target_was_empty) begin_following(next);
  });
}

void EntityState::finish_sweep() { save("phase", begin_following); }

void EntityState::begin_copy_alone(bool target_was_empty) {
  save([&](EntityRecord& next) {
    if (!next.shape && target_was_empty) next.resync_reason = copied_alone;
  });
}

void EntityState::advance(Offset checkpoint) {
  const Checkpoint saved{&store_, record_.id, checkpoint};
  failpoint::around("checkpoint", record_.id, [&] { store_.save_checkpoints({&saved, 1}); });
  record_.checkpoint = checkpoint;
}

void EntityState::end_transaction(bool has_committed) {
  if (has_committed) record_.checkpoint = position();
  uncommitted_ = 0;
}

void EntityState::set_apart(bool is_apart) {
  if (record_.is_apart != is_apart) save([&](EntityRecord& next) { next.is_apart = is_apart; });
}

void EntityState::distrust_until(Offset end) {
  save([&](EntityRecord& next) { next.unsettled_until = end; });
}

void EntityState::distrust_until_caught_up() { distrust_until(until_caught_up); }

void EntityState::stop_patching() {
  if (record_.patches_from == EntityRecord::never) return;
  save([](EntityRecord& next) { next.patches_from = EntityRecord::never; });
}

void EntityState::replay_from(Offset checkpoint) {
  save([&](EntityRecord& next) {
    next.checkpoint = std::min(next.checkpoint, checkpoint);
    next.unsettled_until = until_caught_up;
    next.patches_from = EntityRecord::never;
  });
}

void EntityState::note_sent(Offset end) {
  save([&](EntityRecord& next) {
    next.sent_until = end;
    next.crossed.clear();
  });
}

void EntityState::note_crossed(std::vector<std::uint64_t> digests) {
  save([&](EntityRecord& next) { next.crossed = std::move(digests); });
}

void EntityState::begin_altering(const std::string& definition,
                                 const Shared<SavedSchema>& interim) {
  save([&](EntityRecord& next) {
    next.altering_to = definition;
    if (interim) next.shape = interim;
  });
}

void EntityState::finish_altering(SavedSchema schema, const Mend& mend, bool distrusts_log) {
  save([&](EntityRecord& next) {
    add_to(next.mend, mend);
    if (distrusts_log) next.unsettled_until = until_caught_up;
    next.shape = std::move(schema);
    next.altering_to.clear();
  });
}

void EntityState::settle_key_doubt() {
  if (!record_.shape->doubts_key || !trusts_log()) return;
  save([](EntityRecord& next) {
    next.shape.update([](SavedSchema& saved) { saved.doubts_key = false; });
  });
}

void EntityState::owe_mend(const Mend& mend) {
  if (!mend.empty()) save([&](EntityRecord& next) { add_to(next.mend, mend); });
}

void EntityState::split_mend(std::span<const std::string> chunks) {
  store_.save_chunks(record_.id, chunks);
  save([&](EntityRecord& next) {
    next.mend.is_split = !chunks.empty();
    if (chunks.empty()) next.mend.unread.clear();
  });
}

void EntityState::forget_mend_chunks() {
  save([](EntityRecord& next) { next.mend.is_split = false; });
}

void EntityState::begin_mend_copy() {
  save([](EntityRecord& next) {
    next.patches_from = EntityRecord::never;
    next.target_was_empty = false;
  });
}

void EntityState::finish_mend_copy(Offset patches_from) {
  save("mend", [&](EntityRecord& next) {
    next.patches_from = patches_from;
    next.is_apart = true;
    next.mend.unread.clear();
    next.mend.is_split = false;
  });
}

void EntityState::finish_keeping(std::size_t regions) {
  save("mend", [&](EntityRecord& next) {
    drop_first(next.mend.kept, regions);
    if (next.mend.kept.empty()) next.mend.kept_parts.clear();
  });
}

void EntityState::finish_vacating(std::size_t regions) {
  save("mend", [&](EntityRecord& next) { drop_first(next.mend.vacated, regions); });
}

void EntityState::vacate_by_sweep(std::size_t regions) {
  save("mend", [&](EntityRecord& next) {
    drop_first(next.mend.vacated, regions);
    next.phase = Phase::sweeping;
    next.sweep = wider(next.sweep, Sweep::source_deleted);
    if (next.resync_reason.empty()) next.resync_reason = "the table lost a partition";
    drop_approval(next, Approval::Step::sweep);
  });
}

void EntityState::ask(Approval question) {
  save([&](EntityRecord& next) { put_approval(next, std::move(question)); });
}

void EntityState::stage_approval(Approval answered) {
  has_staged_ = true;
  put_approval(record_, std::move(answered));
}

void EntityState::withdraw_question(Approval::Step step) {
  if (std::ranges::count(record_.approvals, step, &Approval::step) == 0) return;
  save([&](EntityRecord& next) { drop_approval(next, step); });
}

std::optional<Problem> EntityState::answer(Consent consent) {
  EntityRecord answered = record_;
  std::optional<Problem> questions = give_consent(answered, consent);
  if (questions) save([&](EntityRecord& next) { next = std::move(answered); });
  return questions;
}

void EntityState::move_to_databases(const Databases& databases, bool is_other_source,
                                    bool is_other_target) {
  if (record_.databases == databases) return;
  save([&](EntityRecord& next) {
    if (is_other_target) forget_target_table(next);
    if (is_other_source && next.databases) {
      next.phase = Phase::starting;
      next.resync_reason = "its source is another database";
      next.sweep = Sweep::missed;
      drop_approval(next, Approval::Step::sweep);
    }
    next.databases = databases;
  });
}

void EntityState::begin_recording_databases(bool owes_sweep) {
  save([&](EntityRecord& next) {
    next.databases.emplace();
    if (owes_sweep) next.sweep = Sweep::missed;
  });
}

void EntityState::stage_clearing(std::vector<std::string> columns, const std::string& reason) {
  stage(record_.clearing, std::move(columns));
  has_staged_ |= !reason.empty();
  if (!reason.empty() && record_.phase != Phase::starting) refill(record_, reason);
}

void EntityState::finish_clearing() {
  save([](EntityRecord& next) { next.clearing.clear(); });
}

}  // namespace rowtide
