#pragma once

#include "clients/bson/bson.h"

namespace rowtide::mongodb {

// Applies an event's `updateDescription` to `whole`, which need not be the version that the update
// was made on. A value that is in the way of a path gives place to a document.
Bson redo_update(BsonView whole, BsonView description);

}  // namespace rowtide::mongodb
