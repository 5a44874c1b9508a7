#include "engine/group/target_transaction.h"

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/signals.h"

namespace rowtide {

namespace {

// A target with no savepoints loses its transaction a few times for each batch that has bad rows.
constexpr int most_replays = 1000;
// The second look-ups may be of entries that are still distrusted, and the third seldom are.
constexpr int most_extensions = 3;

}  // namespace

TargetTransaction::TargetTransaction(TableSession& session, std::vector<JournalConsumer*> tables,
                                     Widen widen, bool may_park)
    : session_(session),
      tables_(std::move(tables)),
      widen_(std::move(widen)),
      may_park_(may_park) {}

bool TargetTransaction::for_each(const auto& tables, const auto& work) {
  bool any = false;
  for (JournalConsumer* table : std::views::all(tables)) {
    culprit_ = table;
    any |= work(*table);
  }
  culprit_ = nullptr;
  return any;
}

bool TargetTransaction::run(Cut until, Stop stop) {
  end_ = until;
  for (int replays = 0;; ++replays) {
    try {
      const bool has_entries = write_all(stop);
      if (has_entries) {
        outrun_doubts(stop);
        commit(stop);
      }
      for (JournalConsumer* table : tables_) {
        table->part().end(/*has_committed=*/true);
        table->end_transaction(/*has_committed=*/true);
      }
      return has_entries;
    } catch (const TransactionLost&) {
      roll_back(/*is_session_sound=*/true, stop);
      if (replays == most_replays || !in_doubt_.empty()) throw;
    } catch (const TableLocked&) {
      roll_back(/*is_session_sound=*/true, stop);
      throw;
    } catch (const RowRefused&) {
      roll_back(/*is_session_sound=*/true, stop);
      throw;
    } catch (const Error&) {
      roll_back(/*is_session_sound=*/false, stop);
      throw;
    } catch (...) {
      roll_back(/*is_session_sound=*/!stop.stop_requested(), stop);
      throw;
    }
  }
}

bool TargetTransaction::write_all(Stop stop) {
  std::ranges::stable_sort(
      tables_, {}, [](const JournalConsumer* one) { return one->table().references.depth; });
  for_each(std::views::reverse(tables_), [&](JournalConsumer& table) {
    table.review(stop);
    table.part().attach(session_, stop);
    table.part().begin(table, end_, stop);
    return false;
  });
  const bool has_entries = for_each(tables_, [&](JournalConsumer& table) {
    const bool has_written = table.write_until(end_, stop);
    if (failpoint::is_planted("commit_each_table")) session_.commit(stop);
    return has_written;
  });
  make_postponed_writes(stop);
  return has_entries;
}

void TargetTransaction::make_postponed_writes(Stop stop) {
  for (bool has_moved = true; has_moved;) {
    has_moved = for_each(std::views::reverse(tables_),
                         [&](JournalConsumer& table) { return table.part().retry_deletes(stop); });
    has_moved |=
        for_each(tables_, [&](JournalConsumer& table) { return table.part().retry_puts(stop); });
  }
}

// A look-up brings a row that may be later than the rest. If the transaction goes on to a watermark
// after the look-up, the rest catches up with it. A clash may likewise end with a later change.
void TargetTransaction::outrun_doubts(Stop stop) {
  for (int extensions = 0; extensions < most_extensions; ++extensions) {
    const auto doubter = std::ranges::find_if(tables_, [&](const JournalConsumer* table) {
      const TransactionPart::Doubts doubts = table->part().doubts();
      // Behind a long backlog, the transaction would grow too large for the sake of a moment.
      const bool is_near = table->horizon() <= cuts::end_of(end_, cuts::span) + cuts::span;
      if (doubts.has_clashes && extensions == 0 && (is_near || !may_park_)) return true;
      return doubts.has_later_rows && is_near;
    });
    if (doubter == tables_.end()) return;
    culprit_ = *doubter;
    const std::optional<Cut> present = (*doubter)->present_horizon(stop);
    culprit_ = nullptr;
    if (!present || *present <= end_ || (widen_ && !widen_(tables_, *present, stop))) return;
    end_ = *present;
    write_all(stop);
  }
}

void TargetTransaction::commit(Stop stop) {
  std::vector<JournalConsumer*> written;
  std::ranges::copy_if(tables_, std::back_inserter(written), &JournalConsumer::has_written);
  for_each(written, [&](JournalConsumer& table) {
    table.part().finish(table, may_park_, stop);
    return false;
  });
  // Such a warning names its table, if it is about one.
  for (const Problem& warning : session_.commit(stop)) written.back()->add_warning(warning);

  std::vector<Checkpoint> checkpoints;
  for (const JournalConsumer* table : written) {
    failpoint::after("write", table->state()->id);
    failpoint::before("checkpoint", table->state()->id);
    checkpoints.push_back(table->state().checkpoint_to_save());
  }
  written.front()->state().store().save_checkpoints(checkpoints);
  for (const Checkpoint& saved : checkpoints) failpoint::after("checkpoint", saved.entity);
}

void TargetTransaction::roll_back(bool is_session_sound, Stop stop) {
  try {
    session_.rollback(stop);
  } catch (const std::exception& failure) {
    log::debug("target", failure.what());
    is_session_sound = false;
  }
  for (JournalConsumer* table : tables_) {
    if (!is_session_sound && table->has_written()) in_doubt_.insert(table);
    table->part().end(/*has_committed=*/false);
    table->end_transaction(/*has_committed=*/false);
  }
}

bool TargetTransaction::needs_fence(const JournalConsumer& table) const {
  return in_doubt_.contains(&table);
}

}  // namespace rowtide
