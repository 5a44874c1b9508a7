#pragma once

#include "sdk/query.h"

namespace rowtide::mysql {

const QueryLanguage& query_language();

}  // namespace rowtide::mysql
