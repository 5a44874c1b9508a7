#pragma once

#include <filesystem>

#include "engine/verify/comparison.h"

namespace rowtide {

// For a table whose updates and deletes are not in the log. The source's counters show those only
// some seconds later, so they cannot prove that the table has caught up.

// Compares the two tables, and has the target's loaded again if they differ.
void catch_up_with_edits(const WhenCaughtUp& when_caught_up, const std::filesystem::path& scratch,
                         Stop stop);

// Has the lane load its table again, and returns once it has.
void reload(const WhenCaughtUp& when_caught_up, const Cure& cure);

// After a comparison has found differences: waits for as long as the counters may lag, and loads
// the table again if they move. Returns whether it did.
bool reload_if_edited(const WhenCaughtUp& when_caught_up, Stop stop);

}  // namespace rowtide
