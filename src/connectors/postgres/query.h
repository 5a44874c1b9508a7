#pragma once

#include "sdk/query.h"

namespace rowtide::postgres {

const QueryLanguage& query_language();

}  // namespace rowtide::postgres
