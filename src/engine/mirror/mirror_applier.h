#pragma once

#include <memory>

#include "engine/lane/applier.h"

namespace rowtide {

// Keeps a target table equal to its source. It copies chunks in parallel, each from the latest
// commits, and folds each batch of changes into keys to delete and rows to put.
std::unique_ptr<Applier> make_mirror_applier(OpenTable& table, Stop stop);

}  // namespace rowtide
