#pragma once

#include "sdk/query.h"

namespace rowtide::cassandra {

const QueryLanguage& query_language();

}  // namespace rowtide::cassandra
