#pragma once

#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/documents.h"
#include "connectors/mongodb/target/undo_log.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {

// Writes a batch of a table with no key, in which equal rows are separate documents.
//
// An `_id` has a digest of its document's other fields and then a random tag, so the documents of
// equal rows are one range of the index. Each edit is first noted in `log`, unless that is null. An
// Error with Retry::without_row leaves the collection as it was.
void write_keyless(Collection& collection, const DocumentShape& shape, UndoLog* log,
                   const WriteBatch& batch, Stop stop);

}  // namespace rowtide::mongodb
