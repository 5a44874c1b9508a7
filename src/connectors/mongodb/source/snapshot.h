#pragma once

#include <memory>

#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/deployment.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// Reads ranges of the `_id` index a page at a time, so that it keeps no cursor or connection while
// its rows are being written. Each page sees a moment of its own.
std::unique_ptr<Snapshot> make_snapshot(Deployment& deployment, Catalog& catalog);

// See Source::lookup().
void look_up_documents(Deployment& deployment, Catalog& catalog, const Selection& selection,
                       const Rows& keys, BatchLimit limit, const RowSink& sink, Stop stop);

}  // namespace rowtide::mongodb
