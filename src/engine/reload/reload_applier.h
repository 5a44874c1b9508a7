#pragma once

#include <memory>

#include "engine/lane/applier.h"

namespace rowtide {

// Keeps a target table equal to a source table whose rows the log cannot name by a key.
//
// Its changes cannot be applied twice, nor over a copy that has them already. So a *load* replaces
// all rows from one snapshot in one step, the transactions which that snapshot saw are passed over,
// and a table with no key has its checkpoint on the target. Any doubt is cured by another load.
std::unique_ptr<Applier> make_reload_applier(OpenTable& table, Stop stop);

}  // namespace rowtide
