#pragma once

#include "sdk/query.h"

namespace rowtide::mongodb {

const QueryLanguage& query_language();

}  // namespace rowtide::mongodb
