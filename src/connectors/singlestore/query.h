#pragma once

#include "sdk/query.h"

namespace rowtide::singlestore {

const QueryLanguage& query_language();

}  // namespace rowtide::singlestore
