#pragma once

#include <memory>

#include "connectors/mongodb/source/deployment.h"
#include "sdk/table_reader.h"

namespace rowtide::mongodb {

// Infers a column for each top-level field of a collection, and splits documents into those
// columns. The result must not outlive `deployment`.
std::unique_ptr<DocumentSource> make_document_source(Deployment& deployment);

}  // namespace rowtide::mongodb
