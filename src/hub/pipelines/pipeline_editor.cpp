#include "hub/pipelines/pipeline_editor.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hub/errors.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

// The entities that have yet to be copied. Throws what their copy job would throw on starting, so
// that the change is refused before it is saved.
std::set<EntityKey> first_copies(const Draft& draft, Emptying emptying, const Jobs& jobs) {
  std::set<EntityKey> keys;
  std::vector<std::string> emptied;
  for (const Entity& entity : draft.entities()) {
    if (entity.desired.hold != Hold::added) continue;
    keys.insert(entity.key());
    if (entity.config.existing == Existing::empty) emptied.push_back(entity.id);
  }
  require_confirmed(emptied, emptying);
  if (!keys.empty()) jobs.require_room(keys);
  return keys;
}

}  // namespace

void PipelineEditor::replace(Replacement replacement, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  Draft after = stored_.draft_with(std::move(replacement.submission), replacement.revision);
  const std::optional<Draft> saved = stored_.draft_if_loadable();
  const Draft* before = saved ? &*saved : nullptr;
  stored_.require_no_namesake(before, after);
  if (!stored_.state().try_lock()) {
    throw hub::Conflict({.code = "state.locked",
                         .summary = fmt::format("Another process is running {}.", stored_.name()),
                         .fix = "Stop that process, or give this pipeline another name."});
  }
  if (replacement.connector) after.set_connector(*replacement.connector);
  std::set<EntityKey> to_copy;
  if (replacement.starts && after.config().follows) {
    start_new(after);
  } else if (replacement.starts) {
    after.look_for_tables(stop);
    to_copy = first_copies(after, replacement.emptying, host_.jobs());
  }
  review_and_save(before, after, replacement.emptying, stop);
  host_.carry_out(before, after, stop);
  if (!to_copy.empty()) launch_copy(after, to_copy);
}

void PipelineEditor::change(const Edit& edit, Emptying emptying, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  const Draft before = stored_.draft();
  Draft after = stored_.draft();
  edit(after);
  review_and_save(&before, after, emptying, stop);
  host_.carry_out(&before, after, stop);
}

void PipelineEditor::pause(const Selectors& selectors, Stop stop) {
  Chosen chosen;
  change([&](Draft& draft) { supervisor::pause(draft, chosen = draft.choose(selectors)); },
         Emptying::unconfirmed, stop);
  host_.jobs().cancel(
      [&](const Job& job) { return job.kind == "copy" && has_any_of(job, chosen.entities); });
}

Job PipelineEditor::start_copy(const Selectors& selectors, const Edit& prepare, Existing existing,
                               Emptying emptying, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  Draft draft = stored_.draft();
  std::set<EntityKey> keys = draft.choose(selectors).entities;
  prepare(draft);
  std::map<EntityKey, DesiredState> restarts;
  std::vector<std::string> emptied;
  for (const Entity& entity : draft.entities_in(keys)) {
    restarts[entity.key()] = {entity.desired.hold, RestartRequest{.existing = existing}};
    if (existing == Existing::empty) emptied.push_back(entity.id);
  }
  draft.set_desired_states(restarts);
  const std::vector<Entity> entities = draft.entities_in(keys);
  require_hold(entities, true);
  require_fit(entities, stored_.state(), Purpose::copy_only, stop);
  require_confirmed(emptied, emptying);
  return launch_copy(draft, std::move(keys));
}

Job PipelineEditor::launch_copy(const Draft& draft, std::set<EntityKey> keys) {
  const auto mark_copied = [this](const std::vector<EntityStatus>& statuses, Stop stop) {
    std::map<EntityKey, DesiredState> copied;
    for (const EntityStatus& status : statuses) {
      if (!status.problem) copied[{status.table, status.target}] = {.hold = Hold::copied};
    }
    change([&](Draft& after) { after.set_desired_states(copied); }, Emptying::unconfirmed, stop);
  };
  return host_.launch_copy(draft, std::move(keys), mark_copied);
}

Released PipelineEditor::remove(Force force, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  Released released = host_.drop_state(force, stop);
  stored_.remove();
  host_.forget();
  return released;
}

void PipelineEditor::reset(const Edit& edit, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  const Draft before = stored_.draft();
  Draft after = stored_.draft();
  edit(after);
  const std::shared_ptr<const PipelineSpec> earlier = stored_.spec();
  // A dropped slot cannot be put back, so everything else that can fail comes first.
  review_and_save(&before, after, Emptying::unconfirmed, stop);
  try {
    host_.drop_state(Force::no, stop);
  } catch (...) {
    stored_.save(*earlier);
    host_.run_as_saved();
    throw;
  }
  host_.carry_out(&before, after, stop);
}

void PipelineEditor::review_and_save(const Draft* before, Draft& after, Emptying emptying,
                                     Stop stop) {
  review(before, after, emptying, stored_.state(), stop);
  PipelineSpec next = after.spec();
  const std::shared_ptr<const PipelineSpec> earlier = stored_.spec();
  if (!tree::equal(earlier->definition.document, next.definition.document) ||
      earlier->definition.secrets != next.definition.secrets) {
    ++next.revision;
  }
  throw_if_stopped(stop);
  stored_.save(std::move(next));
}

}  // namespace rowtide::supervisor
