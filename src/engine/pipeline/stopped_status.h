#pragma once

#include "engine/status.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// How an entity of a pipeline that is not running stands, from what is saved. Nobody reads the
// source, so its lag is known only if the journal has changes for it. `journal` may be null.
// Its reason is `starting` unless it waits for approval, and the caller sets its attention.
EntityStatus stopped_status(Store& store, const EntityRecord& record, JournalReader* journal);

}  // namespace rowtide
