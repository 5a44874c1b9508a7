#pragma once

#include "sdk/query.h"

namespace rowtide::redshift {

const QueryLanguage& query_language();

}  // namespace rowtide::redshift
