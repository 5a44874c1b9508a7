#include "engine/lane/applier.h"

#include "engine/events/event_applier.h"
#include "engine/mirror/mirror_applier.h"
#include "engine/reload/reload_applier.h"

namespace rowtide {

const ApplierTraits& applier_for(const Entity& entity, bool is_reloaded) {
  static constexpr ApplierTraits mirror{.make = make_mirror_applier, .can_sweep = true};
  static constexpr ApplierTraits events{
      .make = make_event_applier,
      .consistency = Consistency::shared,
      .advice_after_gap =
          "No event will tell of rows that were deleted meanwhile. Consumers that keep rows should "
          "drop those that the copy does not bring."};
  static constexpr ApplierTraits reload{.make = make_reload_applier,
                                        .can_sweep = true,
                                        .consistency = Consistency::shared,
                                        .replaces_rows = true};
  if (is_reloaded) return reload;
  return entity.keeps_rows() ? mirror : events;
}

}  // namespace rowtide
