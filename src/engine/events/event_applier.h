#pragma once

#include <memory>

#include "engine/lane/applier.h"

namespace rowtide {

// Sends every change of a table as an event, in order and unfolded. Consumers see each event, so a
// first copy shows one moment of the source, and the changes follow from just there.
std::unique_ptr<Applier> make_event_applier(OpenTable& table, Stop stop);

}  // namespace rowtide
