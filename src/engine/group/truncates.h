#pragma once

#include <optional>

#include "engine/lane/journal_consumer.h"

namespace rowtide {

// The last entry from the consumer's position on, and below `until`, that empties the whole table.
// Under foreign keys, children must be emptied before their parents, and so before anything is put.
std::optional<Offset> find_last_truncate(const JournalConsumer& log, Cut until);

}  // namespace rowtide
