#include "engine/reload/reload_approval.h"

#include <algorithm>

#include "engine/mirror/key_join.h"
#include "engine/safety/impact.h"
#include "engine/safety/safeguards.h"
#include "engine/verify/multiset_join.h"

namespace rowtide {

namespace {

struct Losses {
  std::uint64_t rows = 0;
  std::uint64_t of = 0;
};

// Where the rows are the entity's own, one that was updated is no loss, so only the totals count.
Losses count_losses(const OpenTable& table, bool are_own, Stop stop) {
  if (table.mapping.target.key.empty()) {
    MultisetJoin join(table, table.scratch, stop);
    join.scan(stop);
    const MultisetJoin::Counts counts = join.counts();
    return {are_own ? counts.target - std::min(counts.target, counts.source) : counts.extra,
            counts.target};
  }
  const KeyJoin join(table.entity, table.mapping, table.scratch, stop);
  Losses losses{.of = join.target_rows()};
  join.visit(KeyJoin::Extras::all, [&](const Rows& extras) { losses.rows += extras.size(); });
  return losses;
}

}  // namespace

void confirm_reload(OpenTable& table, EntityState& state, Stop stop) {
  const Entity& entity = table.entity;
  const Approval* asked = find_approval(state.record(), Approval::Step::sweep, "");
  if (asked != nullptr && asked->answer == Approval::Answer::none)
    throw NeedsApproval(asked->problem);
  const bool is_approved = (asked != nullptr && asked->answer == Approval::Answer::go_ahead) ||
                           state->sweep == Sweep::requested ||
                           has_approved_databases(state.record());
  if (is_approved || (entity.config.existing == Existing::empty && !state.is_resync())) return;

  const bool are_own = table.ownership.state() == Ownership::State::own;
  const Sweep sweep = state->sweep == Sweep::none ? Sweep::missed : state->sweep;
  const auto why_it_waits = [&](const Losses& losses) {
    return why_sweep_waits(entity, sweep,
                           are_own ? Ownership::State::own : Ownership::State::unknown, losses.rows,
                           losses.of);
  };
  if (why_it_waits({.rows = UINT64_MAX}).empty() || table.open_reader(stop)->is_empty(stop)) return;
  const Losses losses = count_losses(table, are_own, stop);
  const std::string why = why_it_waits(losses);
  if (why.empty()) return;
  Problem question = sweep_question(entity, state.record(), losses.rows, losses.of, why);
  question.fix =
      "Run `rowtide approve` to let it. A table that is copied whole can keep no other rows, so to "
      "keep them, name another table with `to`.";
  state.ask({.step = Approval::Step::sweep, .problem = question});
  throw NeedsApproval(std::move(question));
}

}  // namespace rowtide
