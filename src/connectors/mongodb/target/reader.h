#pragma once

#include <memory>

#include "connectors/mongodb/target/collection.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {

// Reads an entity's documents back. An address is a tagged `_id` (see BsonView).
std::unique_ptr<Reader> make_reader(Collection collection, const TableMapping& mapping,
                                    const Server& server);

// Gives the addresses of all of the reader's documents, in batches that suit a write.
void scan_addresses(Reader& reader, const RowSink& sink, Stop stop);

}  // namespace rowtide::mongodb
