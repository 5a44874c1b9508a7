#include "engine/reload/hidden_edits.h"

#include <chrono>

namespace rowtide {

namespace {

Cure cure_for_edits() {
  return {"rows were updated or deleted, and it has no replica identity", Sweep::source_deleted};
}

}  // namespace

void reload(const WhenCaughtUp& when_caught_up, const Cure& cure) {
  when_caught_up(
      [&](const std::shared_ptr<OpenTable>& table, Stop) { table->wanted_cure.add(cure); });
  when_caught_up([](const auto& /*table*/, Stop /*stop*/) {});
}

void catch_up_with_edits(const WhenCaughtUp& when_caught_up, const std::filesystem::path& scratch,
                         Stop stop) {
  // Nothing comes of a comparison that a load interrupts, and that load may have begun too early.
  if (const std::optional<Differences> found =
          compare_once(CompareMode::report, when_caught_up, scratch, stop)) {
    std::uint64_t parked = 0;
    when_caught_up([&](const auto& table, Stop) { parked = table->status.read().quarantined; });
    if (found->extra + found->different == 0 && found->missing <= parked) return;
  }
  reload(when_caught_up, cure_for_edits());
}

bool reload_if_edited(const WhenCaughtUp& when_caught_up, Stop stop) {
  // A session that has gone idle reports its counts within ten seconds.
  constexpr std::chrono::seconds longest_lag{11};
  std::shared_ptr<OpenTable> table;
  std::string loaded;
  when_caught_up([&](const std::shared_ptr<OpenTable>& open, Stop) {
    table = open;
    loaded = open->loaded_edits;
  });
  if (!table->schema.hides_edits) return false;
  const auto deadline = std::chrono::steady_clock::now() + longest_lag;
  while (describe_source_table(table->entity, stop).edits == loaded) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    sleep_for(std::chrono::milliseconds(250), stop);
  }
  reload(when_caught_up, cure_for_edits());
  return true;
}

}  // namespace rowtide
