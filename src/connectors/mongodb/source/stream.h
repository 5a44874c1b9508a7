#pragma once

#include <memory>
#include <vector>

#include "connectors/mongodb/source/deployment.h"
#include "connectors/mongodb/source/watermarks.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// Delivers each event as a transaction of its own, whose id is its ClusterTime, in rows of whole
// documents. Where it feeds events, Change::place is a document of the event's other fields.
std::unique_ptr<ChangeStream> open_change_stream(Deployment& deployment, Watermarks& watermarks,
                                                 StreamUse use, std::vector<TableName> tables,
                                                 const Position& from, Stop stop);

}  // namespace rowtide::mongodb
