#pragma once

#include "engine/mirror/copy.h"
#include "sdk/events.h"

namespace rowtide {

// Sends a table's rows to a target that takes events, one chunk after another. Throws StaleChunks.
void copy_as_events(OpenTable& table, Snapshot& snapshot, const CopyJob& job, Stop stop);

// Does nothing for a target that keeps tables.
void note_copy(const Entity& entity, EventTarget::CopyStage stage);

}  // namespace rowtide
