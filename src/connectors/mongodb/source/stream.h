#pragma once

#include <memory>

#include "connectors/mongodb/source/deployment.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// Follows the oplog through change streams. A stream delivers each event as a transaction of its
// own, whose id is the event's ClusterTime, and its rows are whole documents. Where the pipeline
// feeds events or may redo an update, Change::place is a document of the event's other fields. The
// result must not outlive `deployment`.
std::unique_ptr<ChangeLog> make_change_log(Deployment& deployment, const SourceOptions& options);

}  // namespace rowtide::mongodb
